"""Joins the requests of one conversation into one run, however the log interleaves them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from itertools import accumulate

from unrot.traffic.events import Input, Listener, ModelResponse, Outcome, StartRun, Thread, ToolUse
from unrot.traffic.exchanges import LoggedExchange
from unrot.traffic.seen import Seen
from unrot.traffic.signals import reads_as_failure
from unrot.traffic.turns import Turn, add_compaction, add_input, add_output

_OPEN_CHATS = 128


class Chat(Thread):
    """One run. `seen` tells which replies in a request's history were already counted."""

    def __init__(self, listener: Listener, first: LoggedExchange, seen: Seen | None) -> None:
        super().__init__(listener)
        self.keys: list[Hashable] = []
        self._seen = seen
        self._latest = first
        self._is_reply = self._has_prompt = False
        self._asked = ""
        self._last_part: Turn | None = None  # of a reply in the history, until other messages come
        self._answers = 0  # a hash of the message that the open reply answers
        self._traced: dict[int, str] = {}  # results from tools' own spans, by the call's place
        self.say(Input("tool_schemas", first.tools))

    def extend(self, exchange: LoggedExchange, turns: Sequence[Turn]) -> None:
        """`turns` are the part of its history that is new."""
        if exchange.tools and not self._latest.tools:
            self.say(Input("tool_schemas", exchange.tools))
        exchange.tools = exchange.tools or self._latest.tools
        self._latest = exchange
        for turn in turns:
            self.add(turn)
        if exchange.reply is not None:
            for turn in exchange.reply:
                if turn.message.is_compaction:
                    add_compaction(self, turn.message)
            response = self._begin(exchange.model, exchange.time)
            response.usage, self._is_reply = exchange.usage, True
            said = [turn for turn in exchange.reply if turn.message.role == "assistant"]
            for place, turn in enumerate(said):
                _write(response, turn, is_next_item=turn.is_item and place > 0)
            self._last_part = None
            self._is_new_reply(response)
        exchange.history, exchange.reply = [], exchange.reply and []  # the text is not kept

    def add(self, turn: Turn) -> None:
        message, response = turn.message, self.open
        if message.is_compaction:
            add_compaction(self, message)
            response = None
        if message.role == "assistant":
            last = self._last_part if response else None
            is_same = bool(last and turn.id and turn.id == last.id)
            is_next_item = bool(last and (last.is_item or turn.is_item)) and not is_same
            continues = is_same or is_next_item
            # A log without outputs shows each reply only in the next request.
            if response is None or not (continues or (self._is_reply and response.empty)):
                response = self._begin(turn.model or self._latest.model, turn.time)
            if not self._is_reply:
                response.usage = turn.usage or response.usage
            _write(response, turn, is_next_item=is_next_item)
            self._last_part = turn
        elif not message.is_compaction:
            self._last_part = None
            if message.role != "system":
                self._has_prompt = True
                self._asked = message.text or "".join(each.text for each in message.results)
            if not (response and message.role == "user" and _observe(response, message.text)):
                add_input(self, message)

    def note_tool(self, call: ToolUse) -> None:
        """A tool's own span. If the next request shows its result, that one is kept instead."""
        if not (response := self.open):
            return
        free = [(n, tool) for n, tool in enumerate(response.tools) if n not in self._traced]
        same = [n for n, tool in free if call.id and tool.id == call.id]
        place = next(iter(same or [n for n, tool in free if tool.name == call.name]), None)
        if place is None:
            if response.has_prompt:
                return  # the application ran it, not the model
            place = len(response.tools)
            response.tools.append(ToolUse(call.id, call.name, call.arguments))
        self._traced[place] = call.result or ""
        response.tools[place].failed = call.failed or reads_as_failure(call.result or "")

    def flush(self) -> None:
        for place, result in self._traced.items():
            if self.open and self.open.tools[place].result is None:
                self.open.tools[place].result = result
        self._traced.clear()
        super().flush()

    def _begin(self, model: str, time: str) -> ModelResponse:
        response = ModelResponse(model, time, conversation=self._latest.conversation)
        response.has_prompt = self._has_prompt or self._latest.reply is None
        self.begin(response)
        self._is_reply, self._answers = False, hash(self._asked)
        return response

    def is_new(self, response: ModelResponse) -> bool:
        return self._latest.reply is None or self._is_reply or self._is_new_reply(response)

    def _is_new_reply(self, response: ModelResponse) -> bool:
        key = hash((self._answers, response.text, *(tool.id for tool in response.tools)))
        return self._seen is not None and self._seen.is_new(key)


def _write(response: ModelResponse, turn: Turn, *, is_next_item: bool) -> None:
    add_output(response, turn.message, is_next_item=is_next_item)
    if name := turn.command.split(maxsplit=1)[:1]:
        response.tools.append(ToolUse("", name[0][:40], turn.command, in_text=True))


def _observe(response: ModelResponse, text: str) -> bool:
    """Whether a user message is really the output of a command in the reply before it."""
    if not response.tools and text.startswith("<returncode>"):  # mini-swe-agent
        command = response.text.partition("```")[2].partition("\n")[2].partition("```")[0]
        response.tools.append(ToolUse("", "bash", command.strip(), in_text=True))
    tool = next((tool for tool in response.tools if tool.in_text and tool.result is None), None)
    if tool:
        tool.result, tool.failed = text, reads_as_failure(text)
    return tool is not None


class Chats:
    """A request that extends an earlier one continues its run.

    Give `seen` where the log may lack calls that its histories show. Without it, only replies are
    calls.
    """

    def __init__(self, start_run: StartRun, seen: Seen | None = None) -> None:
        self._start_run, self._seen = start_run, seen
        self._open: OrderedDict[Chat, None] = OrderedDict()
        self._by_key: dict[Hashable, Chat] = {}
        self._started = 0

    def find(self, exchange_id: str) -> Chat | None:
        return self._by_key.get(exchange_id)

    def name(self, chat: Chat, *names: str) -> None:
        """Let `find` and `LoggedExchange.follows` reach a chat by these names too."""
        for name in filter(None, names):
            chat.keys.append(name)
            self._by_key[name] = chat

    def add(self, exchange: LoggedExchange) -> Chat:
        history = exchange.history
        opening = hash((exchange.caller, exchange.conversation))
        digests = list(accumulate(history + (exchange.reply or []), _digest, initial=opening))
        known = next((n for n in range(len(history) - 1, 0, -1) if digests[n] in self._by_key), 0)
        if chat := self.find(exchange.follows):
            new = [turn for turn in history if turn.message.role != "system"]
        elif known:
            chat, new = self._by_key[digests[known]], history[known:]
        else:
            self._started += 1
            listener = self._start_run(f"conversation {self._started}" * (self._started > 1))
            chat, new = Chat(listener, exchange, self._seen), history
        chat.extend(exchange, new)
        self._forget(chat)
        chat.keys = [digests[-1], *filter(None, [exchange.id])]
        self._by_key |= dict.fromkeys(chat.keys, chat)
        self._open[chat] = None
        if exchange.score is not None:
            chat.end_with(Outcome(exchange.score))
            self.finish(chat)
        elif len(self._open) > _OPEN_CHATS:
            self.finish(next(iter(self._open)))
        return chat

    def finish(self, chat: Chat) -> None:
        if chat in self._open:
            self._forget(chat)
            chat.close()

    def close(self) -> None:
        for chat in list(self._open):
            self.finish(chat)

    def _forget(self, chat: Chat) -> None:
        self._open.pop(chat, None)
        for key in chat.keys:
            if self._by_key.get(key) is chat:
                del self._by_key[key]


def _digest(before: int, turn: Turn) -> int:
    """Hashes what stays the same when a reply is sent back, in one message or several."""
    message = turn.message
    parts = [message.text.strip(), *(call.id or call.name for call in message.calls)]
    parts += [result.call_id or result.text for result in message.results]
    for part in filter(None, parts):
        before = hash((before, message.role, part))
    return before
