"""Drives a conversation manager as an agent loop would."""

from tests.support import histories as h
from tests.support.validity import check_strictly


class Loop:
    """Prepares a request after each addition, and checks it by the provider's rules."""

    def __init__(self, manager, opening="Check the plant's records.", shape="openai", **call):
        self.manager, self.shape = manager, shape
        self.call = {"tools": [h.tool("read", shape)], **call}
        self.history, self.requests, self.steps = [], [], 0
        self.add([h.user(opening)] if isinstance(opening, str) else opening)

    @property
    def sent(self):
        return self.requests[-1]

    @property
    def text(self):
        return h.text_of(self.sent.messages)

    @property
    def remedies(self):
        return [event.remedy for event in self.sent.log]

    def add(self, messages, **call):
        self.history += messages
        return self._keep(self.manager.prepare(self.history, **self.call, **call))

    def read(self, output=None, **step):
        self.steps += 1
        output = output or h.prose(20, self.steps)
        return self.add(h.step(self.steps, output, self.shape, **step))

    def say(self, text=None, reply=None, **call):
        self.steps += 1
        reply = h.assistant(self.shape, reply or h.prose(8, self.steps))
        return self.add([*reply, h.user(text or h.prose(4, -self.steps))], **call)

    def until(self, batches, act):
        for _ in range(500):
            if self.sent.batches >= batches:
                return
            act()
        raise AssertionError(f"no batch number {batches}")

    def use(self, tool, **arguments):
        """The model calls one of the manager's tools. Returns what it is told."""
        self.steps += 1
        reply = h.assistant(self.shape, "", [(f"own_{self.steps}", tool, arguments)])
        return h.text_of(self._keep(self.sent.follow_up(reply)).messages[-1:])

    def _keep(self, prepared):
        check_strictly(prepared.messages, self.shape)
        self.requests.append(prepared)
        return prepared
