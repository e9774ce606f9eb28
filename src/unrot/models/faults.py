"""Turn any server's error into the one of `core.errors` that says what to do about it."""

from __future__ import annotations

import html
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from unrot.core.errors import (
    CallFailed,
    ProviderUnusable,
    TransientError,
    UnrotError,
)
from unrot.core.overflow import OVERFLOW, overflow_error
from unrot.dialects.wire import count_at, decode, dig, text_at
from unrot.models.connection import Response

_LONGEST_BODY = 20_000  # some servers echo the whole prompt
_LONGEST_MESSAGE = 400


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVER_ALLOWANCE = _any_of(r"request too large")
_NO_QUOTA = _any_of(
    r"insufficient_quota|credit_balance_exhausted|spend_limit_(?:exceeded|reached)",
    r"billing_not_active|billing_hard_limit|billing_error|credit balance is too low",
    r"specified (?:\w+ )?(?:API )?usage limits|insufficient (?:balance|credits)|budget_exceeded",
    r"quotaId\W+\w*PerDay|\blimit: 0\b|API calls / month|per day \([RT]PD\)",
)
_BAD_KEY = _any_of(r"invalid_api_key|authentication_error|API_KEY_INVALID|API key not valid")
_NO_MODEL = _any_of(
    r"model_not_found|DeploymentNotFound|not a valid model|invalid model|unknown model",
    r"model identifier is invalid|on-demand throughput isn",
    r"\bmodel\b[^.]{0,3}\S{0,100} (?:does not exist|(?:was |is )?not found)",
)
_RATE_LIMIT = _any_of(r"rate_limit|slow_down|RESOURCE_EXHAUSTED")
_NEEDS_RESPONSES = _any_of(r"(?:use|only supported in)(?: the)? (?:/?v1/responses|Responses API)")
_ABOUT_MEDIA = _any_of(
    r"image|multi.?modal|\bfiles?\b|file_|\bpdf|download|support vision|content must be a string"
)
_MODERATED = _any_of(r"flagged|moderation")
# The service has judged this prompt or its reply, and would judge it alike the next time.
_FINAL = _any_of(
    r"content_filter|content_policy|ContentPolicyViolation|invalid_prompt|tool_use_failed"
)
_DELAY_IN_BODY = _any_of(r"(?:retryDelay\W+|(?:try again|retry) in )((?:[\d.]+(?:ms|[hms]))+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Rejected(CallFailed):
    """The server refused the request as it was written; `body` may name the parameter."""

    def __init__(self, message: str, body: str) -> None:
        super().__init__(message)
        self.body = body


@dataclass(frozen=True, slots=True)
class FaultReader:
    where: str  # the model and its address
    key_variable: str
    redact: Callable[[str], str]

    def read(self, response: Response) -> UnrotError:
        """For an error status, or for an error object inside a 200."""
        body = response.text[:_LONGEST_BODY]
        status = _inner_status(body) if response.status == 200 else response.status
        said = f"{self.where} answered {response.status}: {self.quote(response.text)}"
        if status in (413, 429) and _OVER_ALLOWANCE.search(body):
            return overflow_error(
                f"One prompt is more than the account or server allows. {said}", body
            )
        if status == 413 or (status != 429 and OVERFLOW.search(body)):
            return overflow_error(said, body)
        if status == 402 or _NO_QUOTA.search(body):
            return ProviderUnusable(f"{said}\nThe quota or credit is spent; check the account.")
        if _FINAL.search(body) or (status == 403 and _MODERATED.search(body)):
            return CallFailed(said)
        if status in (401, 403) or _BAD_KEY.search(body):
            return ProviderUnusable(f"{said}\nCheck the key in {self.key_variable}.")
        if status in (400, 404) and _NEEDS_RESPONSES.search(body):
            return ProviderUnusable(
                f"{said}\nThis needs the Responses API: write openai-responses: in place of "
                "openai: before the model's name."
            )
        if status in (404, 405, 410) or (status < 500 and _NO_MODEL.search(body)):
            return ProviderUnusable(
                f"{said}\nCheck the model's name and the address (many end in /v1)."
            )
        if 300 <= status < 400:
            return ProviderUnusable(f"{said}\nRedirects are not followed; give the final address.")
        if status in (200, 408, 409, 425, 429, 498, 499) or status >= 500:
            return TransientError(
                said,
                retry_after=_retry_after(response),
                rate_limited=status == 429 or bool(_RATE_LIMIT.search(body)),
                # A gateway that gave up, or a reply that had begun: the model may have run.
                maybe_billed=response.status in (200, 408, 504, 524) and status != 429,
            )
        return Rejected(said, self.redact(body))

    def blames_media(self, response: Response) -> bool:
        """A model may read only text, and a logged image may be damaged or its address expired."""
        # For the first, OpenRouter answers 404, and llama.cpp and Ollama 500.
        said = self.quote(response.text) if response.status in (400, 404, 415, 422, 500) else ""
        return bool(_ABOUT_MEDIA.search(said) and not OVERFLOW.search(said))

    def quote(self, text: str) -> str:
        """The server's own words: one short, printable line with no secret in it."""
        value = decode(text)
        value = value[0] if isinstance(value, list) and value else value
        places = (("error", "message"), ("error",), ("message",), ("Message",), ("detail",))
        words = next(filter(None, (text_at(value, *place) for place in places)), text)
        words = words[:_LONGEST_BODY]
        if words.lstrip().startswith("<"):
            words = html.unescape(re.sub(r"<[^<>]*>", " ", words))
        words = " ".join("".join(c if c.isprintable() else " " for c in words).split())
        return self.redact(words)[:_LONGEST_MESSAGE] or "(nothing)"


def _inner_status(body: str) -> int:
    error = dig(decode(body), "error")
    code = count_at(error, "code") or count_at(error, "status")
    return code if 400 <= code < 600 else 200


def _retry_after(response: Response) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = response.headers.get(header, "").strip()
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value) * unit
    try:
        moment = parsedate_to_datetime(response.headers.get("retry-after", ""))
        return max(moment.timestamp() - time.time(), 0.0)
    except ValueError:
        delay = _DELAY_IN_BODY.search(response.text[:_LONGEST_BODY])
    if not delay:
        return None
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", delay[1].lower())
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
