"""The limit, the window and the prices that apply to a logged model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from unrot.auditing.result import Limit
from unrot.conversation import Manager
from unrot.conversation.settings import SHARE_OF_WINDOW
from unrot.core.backend import Price
from unrot.core.errors import InputError
from unrot.core.reply import Usage
from unrot.core.wording import listed
from unrot.models.logged import is_same_model, listing_of, price_of
from unrot.policy import Policy
from unrot.strategies.manage import Manage

_BUDGET_UNIT = (
    "The replay reads the budget in the logs' own tokens, which differ from unrot's count by over "
    "10%. To ship the same limit, give the manager that ratio as `token_ratio`, and the limit as "
    "`effective_length`."
)


@dataclass(frozen=True, kw_only=True)
class KnownModel:
    """What is known of a logged model: from the user, then the policy, the log or a price list."""

    effective_length: int | None
    window: int | None
    policy: Policy | None
    model: str | None
    price: Price | None
    compacted_at: int = 0  # the largest context that the logged agent found full
    remarks: dict[str, None] = field(default_factory=dict)

    @cached_property
    def measured(self) -> Limit | None:
        if self.effective_length:
            return Limit(self.effective_length, "given")
        length = self.policy and self.policy.effective_length
        return Limit(length.limit, "policy") if length and length.limit else None

    def limit(self, model: str, logged_window: int | None) -> Limit | None:
        if self.measured:
            return self.measured
        window = self._window(model, logged_window)
        return Limit(round(SHARE_OF_WINDOW * window), "rule_of_thumb") if window else None

    def manager(
        self, manage: Manage, model: str, logged_window: int | None, ratio: float | None
    ) -> Manager:
        measured = manage.effective_length or (self.measured and self.measured.tokens)
        window = manage.window or self._window(model, logged_window)
        if not (manage.budget or measured or window):
            raise InputError(
                f"The replay needs a limit, and the window of {model or 'the model'} is not known. "
                "Give --effective-length or --window, or a strategy such as manage:budget=60k."
            )
        ratio = ratio or (self.policy and self.policy.token_ratio) or manage.token_ratio
        if manage.budget and abs(ratio - 1) > 0.1:
            self.remarks[_BUDGET_UNIT] = None
        return manage.manager(
            budget=manage.budget and max(round(manage.budget / ratio), 1),
            effective_length=measured,
            window=window,
            token_ratio=ratio,
            max_repeats=0,  # the replay must not stop a run that the log shows going on
        )

    def cost(self, model: str, usage: Usage) -> float | None:
        return price_of(self.model or model or self._measured_on, usage, self.price)

    def spec_of(self, model: str) -> str | None:
        """The name by which `measure` would call a logged model, where its seller is known."""
        name = re.sub(r"^[a-z-]+[:/]", "", self.model or model)
        if not (listing := listing_of(name)):
            return None
        return f"{listing.provider.id.replace('google', 'gemini')}:{name}"

    def warnings(self, models: Iterable[str]) -> Iterator[str]:
        yield from self.remarks
        if self.policy is None or self.effective_length:
            return
        on = self._measured_on
        if self.policy.simulated:
            yield "The policy was measured on a simulated model, and says nothing of a real one."
        elif on and (others := [name for name in models if name and not is_same_model(name, on)]):
            yield f"The policy was measured on {on}, and the logs have {listed(others[:3])}."
        length = self.policy.effective_length
        if length and length.limit and length.status != "estimated":
            side = "longer" if length.status == "beyond_tested" else "shorter"
            yield f"The effective length is {side} than {length.limit:,}, where the test ended."

    @property
    def _measured_on(self) -> str:
        return (self.policy and self.policy.model) or ""

    def _window(self, model: str, logged: int | None) -> int | None:
        listing = listing_of(self.model or model)
        listed_window = listing.window if listing else None
        of_policy = self.policy.window if self.policy else None
        if given := self.window or of_policy or (self.model and listed_window) or logged:
            return given
        # An agent can run a model with less than its listed window.
        if not self.compacted_at or 0 < SHARE_OF_WINDOW * (listed_window or 0) < self.compacted_at:
            return listed_window
        self.remarks[
            f"The logs compact by themselves at {self.compacted_at:,} tokens, so that is taken as "
            "the window. Give --window if it is not."
        ] = None
        return self.compacted_at
