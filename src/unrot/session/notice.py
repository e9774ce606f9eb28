"""Logs are private, so a run says beforehand what it will send, and where."""

from __future__ import annotations

from collections.abc import Sequence

from unrot.core.backend import Backend
from unrot.core.wording import listed
from unrot.session.session import Session


def traffic_notices(sessions: Sequence[Session]) -> list[str]:
    """One sentence if the run uses logs, and otherwise none."""
    session = sessions[0]
    source = session.inputs.traffic
    if source is None or not any(arm.setup.traffic for arm, *_ in session.groups):
        return []
    models = [_named(backend) for each in sessions for backend in each.backends]
    cluster = [f"the Ray cluster at {session.settings.ray}"] * bool(session.settings.ray)
    cleaned = "after your redaction" if source.redact else "unredacted (see --redact)"
    return [
        "This run sends system prompts, messages, attachments, tool calls and tool results from "
        f"{source.path}, {cleaned}, to {listed([*dict.fromkeys(models), *cluster])}. It runs no "
        f"tool. Replies and excerpts are stored in {session.store.path}."
    ]


def _named(backend: Backend) -> str:
    endpoint = getattr(backend.immediate, "endpoint", None)
    return f"{backend.spec} at {endpoint.url}" if endpoint else f"{backend.spec} in this process"
