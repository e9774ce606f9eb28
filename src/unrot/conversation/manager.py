"""The manager: a history goes in, and a request that fits comes out."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack, get_args
from weakref import WeakValueDictionary

from pydantic import ValidationError

from unrot.conversation import tools
from unrot.conversation.archive import Archive, Archived
from unrot.conversation.briefing import HEADER_REF
from unrot.conversation.callbacks import Callback, Calls, finish, finish_async
from unrot.conversation.folding import all_pins
from unrot.conversation.frame import Frame, read_system, thinking_rule
from unrot.conversation.messages import parse, ref_of
from unrot.conversation.notes import read_notes, save_notes
from unrot.conversation.prepared import Desk, OverLimit, Prepared, repeating
from unrot.conversation.records import Health
from unrot.conversation.replay import Replay
from unrot.conversation.settings import Settings
from unrot.conversation.summary import Work
from unrot.conversation.tools import Shape, Toolset
from unrot.core.errors import InputError, explain_invalid

_MOST_CONVERSATIONS = 128  # one that is forgotten is replayed when it comes back
_LEAST_PAGE = 80


class Call(TypedDict, total=False):
    """The rest of a request. The system prompt is counted and never changed."""

    system: Any
    tools: Iterable[Any] | None
    max_output_tokens: int | None
    model: str | None  # decides what happens to thinking blocks
    shape: Shape | None  # of our own tools; by default that of the caller's
    offer_tools: bool  # False leaves our own tools out of this request
    new_task: bool  # the last message starts a new task, so restart from the notes
    conversation: str | None  # its id; by default, the system prompt tells conversations apart


@dataclass(frozen=True, slots=True)
class _Request:
    head: list[Any]  # the system messages that open the history
    system: list[Any]  # the messages that a sub-agent starts with
    history: list[Any]
    frame: Frame
    pins: list[str]  # those that the system prompt lacks
    owner: str
    has_tools: bool
    new_task: bool


class Manager:
    """Keeps any number of conversations within a limit. Pass the whole history with each request.

    `options` are those of the `manage` strategy: effective_length, budget or window, and so on.
    """

    def __init__(
        self,
        *,
        pins: Iterable[str] = (),
        archive: Archive | str | os.PathLike[str] | None = None,
        summarizer: Callback | None = None,
        notes: str | os.PathLike[str] | None = None,
        subagent: Callback | None = None,
        **options: Any,
    ) -> None:
        self.settings = read_settings(options)
        self.pins = [pins] if isinstance(pins, str) else list(pins)
        if not all(isinstance(pin, str) and pin.strip() for pin in self.pins):
            raise InputError("Each pin is the text of a rule, as a string.")
        for name, function in (("summarizer", summarizer), ("subagent", subagent)):
            if function is not None and not callable(function):
                raise InputError(f"{name} is a function that returns text, not {function!r}.")
        self._archive = archive if isinstance(archive, Archive | None) else Archive(archive)
        self._summarizer, self._subagent = summarizer, subagent
        self._notes = None if notes is None else Path(notes).expanduser()
        self._replays: list[Replay] = []  # the least recently used first
        self._archives: WeakValueDictionary[str, Archive] = WeakValueDictionary()
        self._lock = threading.Lock()

    def prepare(self, messages: Iterable[Any], **call: Unpack[Call]) -> Prepared:
        """The request to send. Raises OverLimit if nothing makes it fit."""
        return finish(self._prepare(self._read(messages, call)))

    async def aprepare(self, messages: Iterable[Any], **call: Unpack[Call]) -> Prepared:
        return await finish_async(self._prepare(self._read(messages, call)))

    def resume(self) -> list[Any]:
        """The history to start from: the notes file as one message, or nothing if there is none."""
        if self._notes is None:
            raise InputError("resume() needs a notes file: Manager(notes=PATH).")
        text = read_notes(self._notes)
        return [{"role": "user", "content": text}] if text.strip() else []

    def _read(self, messages: Iterable[Any], call: Call) -> _Request:
        if unknown := call.keys() - Call.__annotations__.keys():
            raise InputError(f"Unknown {min(unknown)!r}. Pass {', '.join(Call.__annotations__)}.")
        if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
            raise InputError('messages is a list, such as [{"role": "user", "content": "Hi"}].')
        if call.get("shape") not in (None, *get_args(Shape)):
            raise InputError(f"shape is one of {', '.join(get_args(Shape))}.")
        history = list(messages)
        opening = next((n for n, m in enumerate(history) if not _is_system(m)), len(history))
        head = history[:opening]
        # The SDKs' markers for an argument that was not given are false, like None.
        given = [call["system"]] if call.get("system") else []
        systems = [read_system(text) for text in (*given, *(m.get("content") for m in head))]
        toolset = Toolset(list(call.get("tools") or ()), call.get("shape"))
        frame = Frame(
            self.settings,
            *self.settings.limit(call.get("max_output_tokens") or 0),
            system_tokens=sum(tokens for _, tokens in systems),
            tools=toolset,
            offers_tools=bool(toolset.schemas)
            and self.settings.offer_tools
            and call.get("offer_tools", True),
            standing_tools=(tools.NOTES,) * bool(self._notes)
            + (tools.DELEGATE,) * bool(self._subagent),
            thinking=thinking_rule(self.settings, call.get("model")),
            has_summarizer=self._summarizer is not None,
        )
        # Anthropic's messages have no system role, so there the caller passes the prompt again.
        apart = given if toolset.shape != "anthropic" else []
        return _Request(
            head=head,
            system=[*({"role": "system", "content": text} for text in apart), *head],
            history=history[opening:],
            frame=frame,
            pins=[pin for pin in self.pins if not any(pin in text for text, _ in systems)],
            owner=ref_of(call.get("conversation") or [text for text, _ in systems]),
            has_tools=bool(toolset.schemas) or call.get("tools") == [],
            new_task=bool(call.get("new_task")),
        )

    def _prepare(self, request: _Request) -> Calls[Prepared]:
        # A replay is out of the pool while it changes, so one that is interrupted is dropped.
        replay = self._borrow(request)
        view, replay.owner = replay.view, request.owner
        try:
            new = replay.read_new(request.history, len(request.head))
        except InputError:
            self._give_back(replay)
            raise
        logged = len(view.log)
        view.reframe(request.frame)
        yield from self._summarizing(replay.take(request.history, new, request.pins))
        if request.new_task:
            view.archive.put([Archived(f"task:{replay.digest}", "task", "")])
        yield from self._summarizing(replay.step())
        prepared, idle = self._result(replay, request, logged), replay.idle_batches
        view.reused = prepared.health.tokens
        if self._notes and any(e.remedy in ("summarize", "restart") for e in prepared.events):
            save_notes(self._notes, view)
        self._give_back(replay)
        if prepared.health.tokens > request.frame.limit:
            raise OverLimit(prepared)
        if 0 < self.settings.max_repeats <= idle:
            raise repeating(prepared, idle)
        return prepared

    def _summarizing(self, work: Work[None]) -> Calls[None]:
        try:
            prompt = next(work)
            while self._summarizer:
                reply = yield self._summarizer, prompt, True
                if not isinstance(reply, str | None):
                    raise InputError(f"The summarizer returned a {type(reply).__name__}, not text.")
                prompt = work.send(reply or "")
        except StopIteration:
            pass

    def _result(self, replay: Replay, request: _Request, logged: int) -> Prepared:
        view, frame, settings = replay.view, request.frame, self.settings
        now = view.copy()
        own = {tool.name for tool in view.own_tools()}
        if frame.offers_tools or not request.has_tools:
            own |= {tools.SEARCH.name, tools.READ.name}.difference(frame.tools.names)
        desk = Desk(
            shelf=view.shelf(),
            toolset=frame.tools,
            most_tools=settings.max_tools,
            own=frozenset(own),
            page=max(min(settings.cap, (frame.limit - view.fixed()) // 4), _LEAST_PAGE),
            system=request.system,
            pins=partial(all_pins, now, self.pins),
            aside_ref=replay.aside_ref,
            subagent=self._subagent,
            save_notes=partial(save_notes, self._notes, now) if self._notes else None,
            again=partial(self._prepare, replace(request, new_task=False)),
        )
        measured = settings.effective_length and settings.effective_length / settings.token_ratio
        return Prepared(
            messages=[*request.head, *view.render(request.history)],
            tools=view.tool_schemas() if request.has_tools else None,
            health=Health(view.by_kind(), frame.limit, frame.note, int(measured or 0) or None),
            events=tuple(view.log[logged:]),
            log=tuple(view.log),
            batches=view.batches,
            unmanaged_tokens=frame.system_tokens + sum(frame.tools.sizes) + replay.full_tokens + 3,
            reused_tokens=view.reused,
            _desk=desk,
        )

    def _borrow(self, request: _Request) -> Replay:
        with self._lock:
            usable = [r for r in self._replays if r.owner == request.owner or not r.has_asides]
            for replay in sorted(usable, key=lambda r: (r.owner != request.owner, -len(r.seen))):
                if replay.continues_as(request.history):
                    self._replays.remove(replay)
                    return replay
            archive = self._archive or self._archive_for(request.history, len(request.head))
        return Replay(archive, request.frame)

    def _archive_for(self, history: Sequence[Any], offset: int) -> Archive:
        """Branches of a conversation share one, which goes when the last of them is forgotten."""
        if not history:
            return Archive()
        first = parse(history[0], f"messages[{offset}]")
        briefing = HEADER_REF.match(first.text)
        key = briefing[1] if briefing else ref_of(first.original)
        return self._archives.setdefault(key, Archive())

    def _give_back(self, replay: Replay) -> None:
        if replay.seen:
            with self._lock:
                self._replays = [*self._replays[1 - _MOST_CONVERSATIONS :], replay]
                if replay.view.briefing_ref:
                    self._archives[replay.view.briefing_ref] = replay.view.archive


def read_settings(options: Mapping[str, Any]) -> Settings:
    try:
        settings = Settings(**options)
    except ValidationError as error:
        raise InputError(explain_invalid(error, "Manager", list(Settings.model_fields))) from None
    settings.limit()
    return settings


def _is_system(message: object) -> bool:
    return isinstance(message, Mapping) and message.get("role") in ("system", "developer")
