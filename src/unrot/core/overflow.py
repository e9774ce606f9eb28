"""How servers say that a prompt does not fit."""

import re

from unrot.core.errors import ContextOverflow

_WORDINGS = (
    r"context[_ ]?(?:length|window)[_ ]?exceeded|exceed_context_size|string_above_max_length",
    r"maximum (?:context|prompt|model) length|(?:prompt|input) (?:is )?too long|prompt ?超长",
    r"exceed(?:s|ed)? (?:the )?(?:\w+'s )?(?:available |maximum |max )?context "
    r"(?:size|window|length|limit)",
    r"(?:prompt|input|context window|token count of \d+) exceeds (?:the )?(?:max\w* length|limit)",
    r"range of input length should be|max_prompt_tokens_exceeded|configured context size",
    r"exceeds? the (?:configured limit|maximum allowed (?:input )?length|maximum number of tokens)",
    r"input token count.{0,20} exceeds|too many tokens:|exceeded model token limit",
    r"(?:longer|greater) than the (?:model's )?context length|context (?:the )?overflows",
    r"`max_new_tokens` must be <=|reduce the length of the (?:messages|prompt|input)",
)
OVERFLOW = re.compile("|".join(_WORDINGS), re.IGNORECASE)

# In these, "#" stands for the number that is wanted.
_LIMIT = (
    r"n_ctx\W{1,4}#",
    r"(?:context|prompt|model|allowed|allowed input) (?:length|size|window) "
    r"(?:is only |is |of only |of |\()#",
    r"(?:configured limit of|limit for this model is|cannot exceed|token limit:|must be <=) #",
    r"input length should be \[\d+, #\]|count of \d+ exceeds the limit of #|Max Input Tokens=#",
    r"> # maximum|\+ \d+ > #|tokens allowed \(?#|# maximum context length|\bLimit #, Requested",
)
_SENT = (
    r"prompt token count of #|Max Input Tokens=\d+, Got=#",
    r"n_prompt_tokens\W{1,4}#|\(# in (?:the messages|your prompt)|\(# of text input",
    r"(?:resulted in|request has|contains(?: at least)?|passed) # (?:input )?tokens",
    r"(?:too long:|context limit:|- received|Given:|, Requested|keep the first|requested:) #",
    r"(?:token count|input length|the input|request|prompt) \((?:length )?#",
)
_SENT_WITH_OUTPUT = (r"requested (?:about )?# tokens",)

_ERROR = re.compile(r"\W*(?:\w+[ .])?\w*(?:error|exception)(?: code)?(?: \d{3})?[\]\"']?:", re.I)
_LONGEST_ERROR = 600


def overflow_error(message: str, body: str) -> ContextOverflow:
    """With the limit and the prompt's size, where the server's `body` gives them."""
    body = body.replace("\\u003e", ">").replace("\\u003c", "<")  # as Go's JSON writes them
    sent = _number(_SENT, body) or _number(_SENT_WITH_OUTPUT, body)
    return ContextOverflow(message, limit=_number(_LIMIT, body), sent=sent)


def _number(wordings: tuple[str, ...], body: str) -> int | None:
    pattern = "|".join(wordings).replace("#", r"(\d+(?:,\d{3})*)")
    match = re.search(pattern, body, re.IGNORECASE)
    return int(match[match.lastindex or 0].replace(",", "")) or None if match else None


def is_overflow_notice(reply: str) -> bool:
    """Some gateways, and functions that catch exceptions, pass the error on as the reply."""
    return len(reply) <= _LONGEST_ERROR and bool(_ERROR.match(reply) and OVERFLOW.search(reply))
