"""A policy's limit as another program's own setting."""

from __future__ import annotations

import os

from unrot.policy import Policy
from unrot.policy.agent_settings import AgentSettings, settings_for

__all__ = ["agent_settings"]


def agent_settings(
    policy: Policy | str | os.PathLike[str], target: str, *, trust: bool = False
) -> AgentSettings:
    """The compaction setting of claude-code, codex, gemini-cli, anthropic or openai.

    It edits no file.
    """
    return settings_for(Policy.load(policy, trust=trust), target)
