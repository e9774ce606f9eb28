"""A policy made ready for many calls."""

from __future__ import annotations

from collections.abc import Callable

from unrot.conversation import Manager
from unrot.core.errors import InputError
from unrot.core.reply import Edit
from unrot.policy.applying import steps_of
from unrot.policy.managing import manage_step
from unrot.policy.notices import warn
from unrot.policy.policy import Policy
from unrot.policy.thinking import Bindings


class Runtime:
    def __init__(
        self,
        policy: Policy,
        conversation: Manager | bool = False,
        on_edit: Callable[[Edit], object] | None = None,
        *,
        warns_of_length: bool = True,
    ) -> None:
        """`warns_of_length` costs a count of every long prompt that no manager handles."""
        if not isinstance(conversation, Manager | bool):
            raise InputError(f"conversation= takes True or a Manager, not {conversation!r:.60}.")
        steps = steps_of(policy.strategy)
        manage = manage_step(steps)
        if manage and manage is not steps[-1]:
            warn("A shipped policy runs `manage` last, which is not the order that was measured.")
        self.policy, self.on_edit, self.warns_of_length = policy, on_edit, warns_of_length
        self.steps = tuple(step for step in steps if step is not manage)
        self.manager = conversation if isinstance(conversation, Manager) else None
        if self.manager is None and (conversation or manage):
            self.manager = policy.manager()
        # As when measured, a policy's `manage` step sends a request that it cannot cut further.
        self.may_exceed = manage is not None
        self.bindings = Bindings()
