"""The tool loop of agent-search, and the record of its steps."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from unrot.core.errors import ContextOverflow
from unrot.core.reply import Edit, Model, Reply
from unrot.core.request import Message, Request, ToolCall
from unrot.core.tokens import Tokenizer
from unrot.tasks.agents.endings import read_ending
from unrot.tasks.agents.managed import was_stopped
from unrot.tasks.agents.trails import SearchResult, SearchTool, call_id

_SHOWN_CHARS = 120
_SHOWN_REMOVED = 5
_SAME_SIZE = 1.03


class SearchRun:
    """One run. `direct` is the last request of a run that makes no needless search."""

    def __init__(self, direct: Request, records: SearchTool, tokenizer: Tokenizer) -> None:
        self._direct, self._records, self._tokenizer = direct, records, tokenizer
        self._request = replace(direct, messages=direct.messages[:1])
        self._steps: list[dict[str, Any]] = []
        self._found: list[SearchResult] = []
        self._edits: dict[Edit, None] = {}
        self._removed: set[str] = set()
        self._repeats = 0

    async def finish(self, model: Model, max_searches: int) -> Reply:
        reply = await self._step(model)
        while reply.tool_calls:
            if len(self._found) >= max_searches:
                self._note(f"Stopped: no answer after {max_searches} searches.")
                break
            self._call_tools(reply, max_searches)
            try:
                reply = await self._step(model)
            except ContextOverflow as error:
                if not self._overflow_is_its_fault(error):
                    raise
                self._note("Stopped: needless searches filled the window.")
                break
        return replace(reply, edits=tuple(self._edits), details=self._details(reply))

    async def _step(self, model: Model) -> Reply:
        reply = await model(self._request)
        removed = [label for e in reply.edits for label in e.dropped if label not in self._removed]
        self._removed.update(removed)
        self._edits |= dict.fromkeys(e for e in reply.edits if e.tokens_after != e.tokens_before)
        if (more := len(removed) - _SHOWN_REMOVED) > 0:
            removed = [*removed[:_SHOWN_REMOVED], f"{more} more"]
        action = "; ".join(map(_shown, reply.tool_calls)) or reply.text.strip() or "(no reply)"
        size = reply.usage.input_tokens if reply.usage else 0
        self._steps.append(
            {
                "context_tokens": size or self._estimate(reply),
                "action": _clip(action),
                "removed": [_clip(label) for label in removed],
                "note": "",
            }
        )
        if was_stopped(reply):
            self._steps[-1]["action"] = "(none)"
            self._note("Stopped by the strategy: the agent kept repeating its calls.")
        return reply

    def _estimate(self, reply: Reply) -> int:
        if reply.edits:
            return reply.edits[-1].tokens_after
        return self._tokenizer.count_request(self._request)

    def _call_tools(self, reply: Reply, max_searches: int) -> None:
        calls: list[ToolCall] = []
        results: list[Message] = []
        used = {call.id for message in self._request.messages for call in message.tool_calls}
        for call in reply.tool_calls:
            # Some servers give no ids, or start them anew at every reply; others refuse that.
            is_usable = call.id and call.id not in used
            calls.append(call if is_usable else replace(call, id=call_id(90_000 + len(used))))
            used.add(calls[-1].id)
            # A repeated search has the same label as the first, so report its removal again.
            self._removed = {label for label in self._removed if call.arguments not in label}
            if len(self._found) < max_searches:
                found = self._records.call(call)
                self._note(self._remark(found))
                self._found.append(found)
            else:
                found = SearchResult("Error: no searches are left. Answer now.")
            results.append(Message("tool", found.text, tool_call_id=calls[-1].id))
        said = replace(reply.message(), tool_calls=tuple(calls))
        self._request = replace(self._request, messages=(*self._request.messages, said, *results))

    def _remark(self, found: SearchResult) -> str:
        if found.query is None:
            return "A malformed tool call."
        if found.hop is None:
            return "Found nothing: the query names no record."
        if not found.on_trail:
            return "Followed another parcel's trail."
        if found.hop not in self._hops_found():
            return ""
        self._repeats += 1
        return "Searched again for a record that it had already found."

    def _hops_found(self) -> set[int]:
        return {found.hop for found in self._found if found.on_trail and found.hop is not None}

    def _overflow_is_its_fault(self, error: ContextOverflow) -> bool:
        """Where a direct run would have fitted, a full window is the agent's failure."""
        direct = self._tokenizer.count_request(self._direct)
        searched_needlessly = self._tokenizer.count_request(self._request) > direct * _SAME_SIZE
        answered = max(step["context_tokens"] for step in self._steps)
        return searched_needlessly and (error.limit or answered * _SAME_SIZE) > direct

    def _note(self, text: str) -> None:
        step = self._steps[-1]
        if text not in step["note"]:
            step["note"] = f"{step['note']} {text}".strip()

    def _details(self, reply: Reply) -> dict[str, Any]:
        ending, hops = read_ending(reply, self._records.trails), len(self._records.pages)
        if ending.name not in ("correct", "unfinished"):
            wrong = f"Answered with {ending.score.detail}" if ending.score.detail else "No answer"
            self._note(f"{wrong}, having found {len(self._hops_found())} of {hops} records.")
        return {
            **reply.details,
            "ending": ending.name,
            "steps": self._steps,
            "searches": len(self._found),
            "repeated_searches": self._repeats,
        }


def _shown(call: ToolCall) -> str:
    return f"{call.name} {call.arguments}"


def _clip(text: str) -> str:
    """A lone surrogate, which JSON from a server can hold, could not be stored."""
    text = text if len(text) <= _SHOWN_CHARS else "…" + text[1 - _SHOWN_CHARS :]
    return text.encode(errors="replace").decode()
