"""Files and text that look like secrets, which must not reach a model or a cache."""

import re

KEY_FILE = re.compile(
    r".*\.(env|pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)|.*\.env\..*|env"
    r"|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|(.*[-_.])?(credentials?|secrets?|service[-_]account|api[-_]?keys?|passwords)"
    r"([-_.].*)?\.(json|ya?ml|toml|ini|cfg|conf|csv|properties)"
    r"|(credentials?|secrets?|api[-_]?keys?|passwords|token)(\.txt)?",
    re.IGNORECASE,
)
_KEY_TEXT = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    r"|\b(?:sk-|sk_live_|hf_|gh[pousr]_|github_pat_|xox[bp]-|AIza)"
    r"(?=[\w-]{0,99}\d)(?=[\w-]{0,99}[A-Z])[\w-]{30}"
    r"|\bAKIA(?!\w{9}EXAMPLE)[0-9A-Z]{16}\b"
)
# Many times quicker to rule out, since each opens with a fixed character.
_KEY_HINTS = [re.compile(p) for p in (r"-[\w-]{30}", r"_[\w-]{30}", "AIza|AKIA", "PRIVATE KEY")]


def holds_a_key(text: str) -> bool:
    return any(hint.search(text) for hint in _KEY_HINTS) and bool(_KEY_TEXT.search(text))
