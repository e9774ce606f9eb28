"""What `wrap` was given, read once for all of a client's calls."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from unrot.conversation import Manager
from unrot.core.errors import InputError
from unrot.core.reply import Edit, Strategy
from unrot.policy.applying import steps_of
from unrot.policy.managing import Conversation, manage_step
from unrot.policy.notices import warn
from unrot.policy.policy import Policy


@dataclass(frozen=True)
class Setup:
    policy: Policy
    steps: tuple[Strategy, ...]  # all but `manage`, whose work the conversation does
    conversation: Conversation | None
    stream_tools: bool
    on_edit: Callable[[Edit], object] | None

    @classmethod
    def of(
        cls,
        policy: Policy,
        conversation: Manager | bool,
        stream_tools: bool,
        on_edit: Callable[[Edit], object] | None,
    ) -> Setup:
        if not isinstance(conversation, Manager | bool):
            raise InputError(f"conversation= takes True or a Manager, not {conversation!r:.60}.")
        steps = steps_of(policy.strategy)
        manage = manage_step(steps)
        if manage and manage is not steps[-1]:
            warn("A wrapped client runs `manage` last, which is not the order that was measured.")
        managed = None
        if conversation or manage:
            manager = conversation if isinstance(conversation, Manager) else policy.manager()
            managed = Conversation(manager, may_exceed=manage is not None)
        others = tuple(step for step in steps if step is not manage)
        return cls(policy, others, managed, stream_tools, on_edit)
