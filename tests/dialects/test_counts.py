"""The policy, the manager and the audit count any message alike."""

import asyncio
import base64
import random

import pytest

from tests.support import histories as h
from tests.support.agent_logs import audit_rows
from unrot import Policy
from unrot.conversation import health
from unrot.core.request import Request
from unrot.core.tokens import OFFLINE
from unrot.dialects import DIALECTS
from unrot.policy import Runtime, apply

pytestmark = pytest.mark.filterwarnings("ignore:The size of a file")

OPENING_THE_REPLY = 3  # tokens that the audit, which sees no request, leaves out
AT_JOINS = 2  # where the texts of several blocks meet, each count has its own line breaks
CUTS_NOTHING = Runtime(Policy(strategy="remind:every=900k"))


class RandomHistory:
    """Every kind of block that a dialect knows, and one that none does."""

    def __init__(self, shape, seed):
        self.shape, self.rng = shape, random.Random(f"{shape}{seed}")
        self.items = [h.user(self.content())]
        is_compacted = self.rng.random() < 0.2
        for turn in range(self.rng.randint(1, 4)):
            ids = [f"c{turn}{n}" for n in range(self.rng.choice((0, 0, 1, 3)))]
            reply = self.reply(ids)
            if turn == 0 and is_compacted:
                self.compact(reply)
            self.items += reply + self.answers(ids)
        if is_compacted:  # a policy always counts the latest question, which must be in force
            self.items += [*self.reply([]), h.user(self.text())]

    def compact(self, reply):
        if self.shape == "anthropic":
            reply[0]["content"].insert(0, {"type": "compaction", "content": self.text()})
        elif self.shape == "responses":
            reply.insert(0, {"type": "compaction", "encrypted_content": "sealed" * 9})

    def text(self):
        prose = h.prose(3, self.rng.randrange(99))
        return self.rng.choice((prose, "Hm.", "倉庫を確認。", " spaced \n\n", "<|end|>"))

    def some(self, choices, least=0):
        return self.rng.choices(choices, k=self.rng.randint(least, 3))

    def content(self):
        if self.rng.random() < 0.3:
            return self.text()
        text, image = h.content(self.shape, self.text(), image=True)
        data = f"data:text/plain;base64,{base64.b64encode(self.text().encode()).decode()}"
        files = {
            "openai": [{"type": "file", "file": {"file_data": data}}],
            "responses": [{"type": "input_file", "file_data": data}],
            "anthropic": [
                {"type": "document", "source": {"type": "text", "data": self.text()}},
                {"type": "document", "source": {"type": "file", "file_id": "file_1"}},
                {"type": "search_result", "content": [text]},
            ],
        }
        reminder = text | {"text": "<system-reminder>Be brief</system-reminder>"}
        novelty = {"type": "novelty", "payload": self.text()}
        return self.some([text, text, reminder, image, novelty, *files[self.shape]], least=1)

    def reply(self, ids):
        calls = [(id, "read", self.rng.choice(({}, {"path": self.text()}))) for id in ids]
        said = self.rng.choice(("", self.text())) if ids else self.text()
        items = h.assistant(self.shape, said, calls, self.rng.choice((None, self.text())))
        if self.shape == "anthropic":
            hosted = {"type": "server_tool_use", "id": "run", "name": "web_search", "input": {}}
            sealed = {"type": "redacted_thinking", "data": "sealed" * 9}
            thinking = {"type": "thinking", "thinking": self.text(), "signature": "sig"}
            text = {"type": "text", "text": self.text()}
            items[0]["content"][:0] = self.some([hosted, sealed, thinking, text])
        elif self.shape == "responses":
            summary = [{"type": "summary_text", "text": self.text()} for _ in range(2)]
            others = [
                {"type": "reasoning", "summary": summary},
                {"type": "reasoning", "summary": []},
                {"type": "web_search_call", "status": "completed"},
                {"type": "image_generation_call", "result": "AAAA"},
                {"type": "message", "role": "assistant", "content": self.text()},
                {"role": "assistant", "content": [{"type": "output_text", "text": self.text()}]},
            ]
            items[:0] = self.some(others)
        else:
            details = [{"text": self.text()}, {"data": "sealed" * 9}]
            fields = [("reasoning_content", self.text()), ("reasoning_details", details)]
            items[0] |= dict(self.some([*fields, ("refusal", "No."), ("x_note", 1)]))
        return items

    def answers(self, ids):
        if not ids:
            notice = [{"role": "system", "content": self.text()}] * (self.rng.random() < 0.2)
            return [h.user(self.content()), *notice]
        items = h.results(self.shape, {id: self.rng.choice(("", self.content())) for id in ids})
        if self.shape == "anthropic":
            items[0]["content"] += self.some(h.content(self.shape, self.text(), image=True))
        return [item | {"x_note": 1} for item in items]


def counts_of(shape, items):
    """By the policy, the manager and the audit."""
    dialect = DIALECTS[shape]
    exchange = asyncio.run(apply(CUTS_NOTHING, dialect, {dialect.turns: items}, None))
    [run] = audit_rows([{"request": {dialect.turns: items}, "response": "Done."}]).runs
    managed = health(items, budget="900k", observations="none")
    return exchange.edits[0].tokens_before, managed.tokens, run._sizes[-1] + OPENING_THE_REPLY


@pytest.mark.parametrize("shape", h.SHAPES)
def test_any_history_is_written_back_as_read_and_counts_alike(shape):
    dialect = DIALECTS[shape]
    for seed in range(40):
        items = RandomHistory(shape, seed).items
        messages = dialect.read_messages(items)
        assert dialect.items(dialect.write_messages(messages)) == items
        policy, manager, audit = counts_of(shape, items)
        assert OFFLINE.count_request(Request(messages=messages)) == manager, seed
        assert abs(policy - manager) <= AT_JOINS and abs(audit - manager) <= AT_JOINS, seed


def test_a_reply_whose_text_has_no_type_is_one_call_to_the_audit():
    reply = h.assistant("responses", "Let me see.", [("c1", "read", {})], thinking="sealed")
    history = [h.user("Go."), *reply, *h.results("responses", {"c1": "Read."})]
    assert audit_rows([{"input": history}]).steps == 1
