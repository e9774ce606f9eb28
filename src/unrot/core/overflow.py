"""How servers say that a prompt does not fit."""

import re

_WORDINGS = (
    r"context_length_exceeded|exceed_context_size|string_above_max_length",
    r"maximum (?:context|prompt|model) length|prompt is too long|input is too long",
    r"exceeds? (?:the )?(?:\w+'s |available |maximum |max )?context (?:size|window|length|limit)",
    r"exceeds? the (?:configured limit|maximum allowed (?:input )?length|maximum number of tokens)",
    r"input token count.{0,20} exceeds|too many tokens:|exceeded model token limit",
    r"(?:longer|greater) than the (?:model's )?context length|context (?:the )?overflows",
    r"`max_new_tokens` must be <=|reduce the length of the (?:messages|prompt|input)",
)
OVERFLOW = re.compile("|".join(_WORDINGS), re.IGNORECASE)
