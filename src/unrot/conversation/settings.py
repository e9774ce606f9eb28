"""The options of a managed conversation: all that a strategy's spec or a policy can carry."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, field_validator

from unrot.core.errors import InputError
from unrot.core.specs import Tokens, parse_tokens

SHARE_OF_WINDOW = 0.6


def _split(value: object) -> object:
    return tuple(filter(None, map(str.strip, value.split(",")))) if type(value) is str else value


def _tokens_or_zero(value: object) -> int:
    return 0 if str(value).strip() == "0" else parse_tokens(value)


Remedy = Literal["cap", "clear", "summarize", "restart"]
_Listed = BeforeValidator(_split)


class ManagerSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    budget: Tokens | None = None
    """The most tokens in the whole prompt: system prompt, tool schemas and messages."""
    effective_length: Tokens | None = None
    """The model's measured effective length, in its own tokens."""
    window: Tokens | None = None
    """The model's window, which also has to hold the reply."""
    token_ratio: float = Field(1.0, gt=0, allow_inf_nan=False)
    """The model's tokens for each o200k_base token, in which everything else is counted."""
    remedies: Annotated[tuple[Remedy, ...], _Listed] = ("cap", "clear", "summarize", "restart")
    """The remedies that may be used. The lightest is always tried first."""
    target: float = Field(0.5, gt=0, lt=1)
    """How full a batch of edits leaves the room for messages."""
    cap: Tokens = 25_000
    """The most tokens shown of one tool result. The rest is read in pages."""
    keep_results: NonNegativeInt = 3
    """The number of recent tool results that clearing spares."""
    cache_price: float = Field(0.1, ge=0, le=1)
    """The price of a cached token as a share of a new one's. With 0, clearing is never early."""
    keep_tools: Annotated[tuple[str, ...], _Listed] = ()
    """Tools that are always offered, and whose results clearing spares."""
    max_tools: int | None = Field(None, ge=1)
    """Offer only this many of the tools, and `find_tools` for the rest."""
    offer_tools: bool = True
    """Add the manager's own tools to requests that have tools."""
    pin: str | None = None
    """A regular expression. A user's message that matches is kept word for word."""
    recall: Annotated[int, BeforeValidator(_tokens_or_zero)] = 0
    """Tokens of archived passages to show with the latest user message, chosen by its words."""
    summary_window: Tokens = 6_000
    """The most tokens in one call to the summariser, its reply included."""
    thinking: Literal["auto", "strip", "keep"] = "auto"
    """What happens to signed thinking blocks that follow an edit."""
    max_repeats: NonNegativeInt = 3
    """Stop after this many batches with only repeated calls between them. 0 never stops."""
    observations: Literal["auto", "all", "none"] = "auto"
    """Which user messages after a reply are a program's output, to be treated as tool results."""
    version: int = Field(2, ge=1, le=2)
    """1 edits as unrot 0.1 did: it keeps no values or task statement, and sees no observations."""

    @field_validator("pin")
    @classmethod
    def _compiles(cls, pin: str | None) -> str | None:
        try:
            re.compile(pin or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pin or None

    def limit(self, reserved: int = 0) -> tuple[int, str]:
        """The most tokens in a prompt whose reply may take `reserved`, and the reason."""
        limits: list[tuple[float, str]] = []
        if self.budget:
            limits.append((self.budget, "The limit is the budget that was set."))
        if self.effective_length:
            why = "The limit is the measured effective length."
            limits.append((self.effective_length / self.token_ratio, why))
        if self.window and not limits:
            why = (
                f"The limit is {SHARE_OF_WINDOW:.0%} of the window, which is a rule of thumb. "
                "`unrot measure` finds the model's effective length."
            )
            limits.append((SHARE_OF_WINDOW * self.window / self.token_ratio, why))
        if self.window:
            if reserved >= self.window:
                raise InputError(
                    f"A reply of {reserved:,} tokens fills the window of {self.window:,}. "
                    "Ask for fewer output tokens."
                )
            why = f"The limit is the window, less {reserved:,} tokens for the reply."
            limits.append(((self.window - reserved) / self.token_ratio, why))
        if not limits:
            raise InputError(
                "A managed conversation needs a limit. Set effective_length (as measured), "
                "budget or window, such as budget=32k."
            )
        tokens, why = min(limits)
        return max(int(tokens), 1), why
