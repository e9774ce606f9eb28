"""`measure --policy`: the shipped file takes the bare model's place, wording included."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from unrot.core.errors import InputError
from unrot.experiment.cells import Arm
from unrot.experiment.plan import Group
from unrot.session.arms import arm_with
from unrot.session.settings import Settings


def with_policy(groups: Sequence[Group], settings: Settings) -> list[Group]:
    """Any other strategies are asked in the policy's wording too."""
    if settings.policy is None:
        return list(groups)
    from unrot.policy import Policy
    from unrot.strategies import parse_strategy

    if settings.system or settings.template:
        raise InputError("A policy has its own wording. Leave out --system and --template.")
    policy = Policy.load(settings.policy, trust=settings.trust)
    wording = policy.prompt.model_dump()

    def worded(arm: Arm) -> Arm:
        return replace(arm, setup=arm.setup.model_copy(update={"wording": wording}))

    def arms(bare: Arm, *others: Arm) -> Group:
        own = bare
        if policy.strategy:
            own = arm_with(bare, parse_strategy(policy.strategy), None)
        return [worded(arm) for arm in {arm.key: arm for arm in (own, *others)}.values()]

    return [arms(*group) for group in groups]
