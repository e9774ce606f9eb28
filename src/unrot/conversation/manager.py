"""The manager: a history goes in, and a request that fits comes out."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from pydantic import ValidationError

from unrot.conversation import tools
from unrot.conversation.archive import Archive, Archived, Owner
from unrot.conversation.callbacks import SLOW, Callback, Steps, run_steps, run_steps_async
from unrot.conversation.folding import all_pins
from unrot.conversation.lookups import ReplyPoint, Round
from unrot.conversation.memory_archive import DryRunArchive, MemoryArchive
from unrot.conversation.notes import read_notes, save_notes
from unrot.conversation.pool import ReplayPool
from unrot.conversation.prepared import OverLimit, Prepared, Stalled, ToolContext
from unrot.conversation.records import Health
from unrot.conversation.replay import ConversationReplay
from unrot.conversation.request import ManagedRequest, RequestOptions, read_request
from unrot.conversation.settings import ManagerSettings
from unrot.core.errors import InputError, explain_invalid
from unrot.core.request import Message
from unrot.core.tokens import TOKENS_TO_OPEN_REPLY
from unrot.dialects import CHAT
from unrot.dialects.media import IMAGE_TOKENS

_LEAST_PAGE = 80
_SHARE_FOR_RECORDS = 0.125  # of the memory: for summaries, and exchanges with our own tools
_QUICK_MESSAGES, _QUICK_CHARS = 16, 100_000  # more than this is read off the event loop
_UNKNOWN_SIZE = (
    "The size of a file in this conversation is unknown, since it is given by id or address or "
    f"cannot be read. It counts as {IMAGE_TOKENS:,} tokens, so the request may pass the limit."
)


class Manager:
    """Keeps any number of conversations within a limit. Pass the whole history with each request.

    `options` are those of the `manage` strategy: effective_length, budget or window, and so on.
    `memory_mb` bounds what is kept between requests.
    """

    def __init__(
        self,
        *,
        pins: Iterable[str] = (),
        archive: Archive | str | os.PathLike[str] | None = None,
        summarizer: Callback | None = None,
        notes: str | os.PathLike[str] | None = None,
        subagent: Callback | None = None,
        memory_mb: float = 256,
        **options: Any,
    ) -> None:
        self.settings = _read_settings(options)
        self.pins = [pins] if isinstance(pins, str) else list(pins)
        if not all(isinstance(pin, str) and pin.strip() for pin in self.pins):
            raise InputError("Each pin is the text of a rule, as a string.")
        for name, function in (("summarizer", summarizer), ("subagent", subagent)):
            if function is not None and not callable(function):
                raise InputError(f"{name} is a function that returns text, not {function!r}.")
        if not (isinstance(memory_mb, int | float) and 0 < memory_mb < 1e9):
            raise InputError(f"memory_mb is a number above 0, such as 256, not {memory_mb!r}.")
        memory = int(memory_mb * 2**20)
        for_records = int(memory * _SHARE_FOR_RECORDS)
        self._given = archive if isinstance(archive, Archive | None) else Archive(archive)
        self._archive = self._given or MemoryArchive(for_records)
        self.summarizer, self._subagent = summarizer, subagent
        self._notes = None if notes is None else Path(notes).expanduser()
        self._pool = ReplayPool(memory - for_records)

    def prepare(self, messages: Iterable[Any], **call: Unpack[RequestOptions]) -> Prepared:
        """The request to send. Raises OverLimit if nothing makes it fit."""
        return run_steps(self.preparing(messages, call))

    async def aprepare(self, messages: Iterable[Any], **call: Unpack[RequestOptions]) -> Prepared:
        return await run_steps_async(self.preparing(messages, call))

    def resume(self) -> list[Any]:
        """The history to start from: the notes file as one message, or nothing if there is none."""
        if self._notes is None:
            raise InputError("resume() needs a notes file: Manager(notes=PATH).")
        text = read_notes(self._notes)
        return CHAT.write_message(Message("user", text)) if text.strip() else []

    def forget(self, conversation: str, caller: str | None = None) -> None:
        """Erase the conversation with this id wherever it is kept, for one caller or all."""
        if not conversation:
            raise InputError("forget() needs the conversation's id.")
        self._pool.forget(Owner.of(caller, conversation))
        self._archive.delete(conversation, caller)

    def preparing(
        self,
        messages: Iterable[Any],
        options: RequestOptions,
        *,
        dry: bool = False,
        summarizer: Callback | None = None,
    ) -> Steps[Prepared]:
        """`prepare` as steps. A `dry` run changes no state and asks for no summary.

        `summarizer` replaces the manager's own, for this request and its follow-ups.
        """
        own = (tools.NOTES,) * bool(self._notes) + (tools.DELEGATE,) * bool(self._subagent)
        summarizer = _no_summary if dry and self.summarizer else summarizer or self.summarizer
        request = read_request(messages, options, self.settings, own, summarizer)
        return self._prepare(replace(request, dry=dry), None)

    def _prepare(
        self, request: ManagedRequest, private: tuple[Round, ...] | None
    ) -> Steps[Prepared]:
        """`private` is None for the first request of a turn, and a tuple for a follow-up."""
        if self._archive.path:
            yield SLOW
        replay, history = self._replay_for(request), request.history
        view, unread = replay.view, history[len(replay.seen) :]
        if len(unread) > _QUICK_MESSAGES or len(repr(unread)) > _QUICK_CHARS:
            yield SLOW
        try:
            new = replay.read_new(history, len(request.head))
        except InputError:
            self._keep(request, replay)
            raise
        logged, unknown_files = len(view.log), replay.unknown_files
        view.set_info(request.info)
        pins = [pin for pin in self.pins if not any(pin in text for text in request.system_texts)]
        yield from replay.take(history, new, pins)
        if request.new_task:
            view.archive.put([Archived(f"task:{replay.digest}", "task", "")])
        yield from replay.step()
        point = replay.lookups.point(replay.digest)
        if private is None:
            has_id = bool(request.owner.conversation)
            point.note_request(has_id=has_id, may_delegate=self._subagent is not None)
        yield from replay.put_back(private or ())
        replay.lookups.is_unfinished = bool(private)
        prepared, idle = self._result(replay, request, logged, point, private), replay.idle_batches
        view.reused, has_unknown = prepared.health.tokens, replay.unknown_files > unknown_files
        is_folded = any(event.remedy in ("summarize", "restart") for event in prepared.events)
        if self._notes and is_folded and not request.dry:
            save_notes(self._notes, view)
        self._keep(request, replay)
        if has_unknown:
            warnings.warn(_UNKNOWN_SIZE, stacklevel=1)
        if prepared.health.tokens > request.info.limit:
            raise OverLimit(prepared)
        if 0 < self.settings.max_repeats <= idle:
            raise Stalled(
                f"The context was filled and cut {idle} times in a row by calls that had already "
                "been made, with the same results. Add a user message to redirect the agent, raise "
                "the limit, or set max_repeats=0.",
                prepared,
            )
        return prepared

    def _result(
        self,
        replay: ConversationReplay,
        request: ManagedRequest,
        logged: int,
        point: ReplyPoint,
        private: tuple[Round, ...] | None,
    ) -> Prepared:
        view, info, settings = replay.view, request.info, self.settings
        now = view.copy()
        own = {tool.name for tool in view.own_tools()}
        if info.offers_tools or not request.has_tools:
            own |= {tools.SEARCH.name, tools.READ.name}.difference(info.tools.names)
        context = ToolContext(
            archive=self._given or view.archive,
            searcher=view.searcher(),
            toolset=info.tools,
            most_tools=settings.max_tools,
            own=frozenset(own),
            page=max(min(settings.cap, (info.limit - view.fixed()) // 4), _LEAST_PAGE),
            system=request.system,
            pins=partial(all_pins, now, self.pins),
            point=point,
            has_lookups=replay.lookups.has_any,
            private=private or (),
            subagent=self._subagent,
            save_notes=partial(save_notes, self._notes, now) if self._notes else None,
            again=partial(self._prepare, replace(request, new_task=False)),
        )
        measured = settings.effective_length and settings.effective_length / settings.token_ratio
        note = f"{info.note} {_UNKNOWN_SIZE}" if replay.unknown_files else info.note
        around = info.system_tokens + sum(info.tools.sizes) + TOKENS_TO_OPEN_REPLY
        return Prepared(
            messages=[*request.head, *view.render(request.history)],
            tools=view.tool_schemas() if request.has_tools else None,
            health=Health(view.by_kind(), info.limit, note, int(measured or 0) or None),
            events=tuple(view.log[logged:]),
            log=tuple(view.log),
            batches=view.batches,
            unmanaged_tokens=around + replay.full_tokens,
            reused_tokens=view.reused,
            _context=context,
        )

    def _replay_for(self, request: ManagedRequest) -> ConversationReplay:
        owner = request.owner
        replay = None if request.dry else self._pool.take(owner, request.identity, request.history)
        if not (replay and replay.view.archive.renew() and replay.lookups.are_current()):
            archive = self._archive.part(owner)
            replay = ConversationReplay(
                DryRunArchive(archive) if request.dry else archive, request.info
            )
        self._archive.sweep()
        replay.lookups.identity = request.identity
        return replay

    def _keep(self, request: ManagedRequest, replay: ConversationReplay) -> None:
        if not request.dry:
            # The summarizer can hold a caller's whole request and key, which the pool must not.
            replay.view.info = replace(replay.view.info, summarizer=None)
            self._pool.put(request.owner, replay)


def _no_summary(prompt: str) -> str:
    return ""


def _read_settings(options: Mapping[str, Any]) -> ManagerSettings:
    try:
        settings = ManagerSettings(**options)
    except ValidationError as error:
        raise InputError(
            explain_invalid(error, "Manager", list(ManagerSettings.model_fields))
        ) from None
    settings.limit()
    return settings
