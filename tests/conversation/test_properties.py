"""Invariants over 2,100 seeded histories, each of which grows a turn at a time."""

import copy
import json
import os
import random
from collections import Counter

import pytest

from tests.support import histories as h
from tests.support.validity import check_strictly
from unrot.conversation import Manager, OverLimit

HISTORIES_PER_SHAPE = int(os.environ.get("UNROT_HISTORIES", 700))
CJK = "倉庫の在庫を確認しました。部品番号は正しいです。"
CJK += "请在周五之前更换刹车油。서버를 다시 시작했습니다. "
RULES = ("Never edit the vendor/ folder.", "金額は必ず円で表示すること。", "Sign off with ZX-41.")
SYSTEM = "You maintain the plant's records.\n  Keep   this spacing."


class Story:
    """A random conversation. A reply's thinking is signed over the request that it answers."""

    def __init__(self, shape, seed):
        self.shape, self.rng = shape, random.Random(f"{shape}{seed}")
        rng = self.rng
        self.turns = rng.randint(2, 12)
        self.huge_at = rng.randrange(self.turns) if rng.random() < 0.2 else None
        self.has_images = rng.random() < 0.15
        self.budget = rng.choice((500, 700, 1000)) + 1_700 * self.has_images
        self.tools = [h.tool(f"read{n}", shape) for n in range(rng.choice((0, 1, 1, 3)))] or None
        self.model = rng.choice(("claude-fable-5-1", "claude-opus-4-5", None))
        self.pins = rng.sample(RULES, rng.randint(0, 2))
        self.standing = [SYSTEM] * (shape != "anthropic")
        self.messages = [{"role": "system", "content": SYSTEM}] * (shape != "anthropic")
        self.messages.append(h.user(" ".join([self.text(2), *self.pins[:1]])))
        self.options = {
            "budget": self.budget,
            "pins": list(self.pins),
            "cap": rng.choice((150, 25_000)),
            "recall": rng.choice((0, 0, 0, 80)),
            "max_tools": rng.choice((None, None, 1)),
            "keep_tools": rng.choice(((), ("read0",))),
            "remedies": rng.choice(["cap,clear,summarize,restart"] * 3 + ["cap,restart"]),
            "summarizer": rng.choice((None, None, lambda prompt: prompt[-900:-300])),
        }
        self.call = {"tools": self.tools, "model": self.model, "shape": shape}
        if shape == "anthropic":
            self.call["system"] = SYSTEM

    def text(self, sentences):
        rng = self.rng
        if rng.random() < 0.25:
            return f"{rng.randrange(10**6)} " + CJK * max(sentences // 3, 1)
        return h.prose(sentences, rng.randrange(10**6))

    def body(self, turn, sentences):
        image = self.has_images and self.rng.random() < 0.3
        return h.content(self.shape, self.text(400 if turn == self.huge_at else sentences), image)

    def grow(self, turn, sent):
        rng, shape = self.rng, self.shape
        thinking = self.text(2) if rng.random() < 0.5 else None
        calls = [(f"c{turn}_{n}", f"read{n}", {"n": turn}) for n in range(rng.choice((0, 1, 1, 3)))]
        said = self.text(rng.randint(1, 6)) if not calls or rng.random() < 0.5 else ""
        reply = h.assistant(shape, said, calls, thinking)
        if shape == "anthropic" and thinking:
            reply[0]["content"][0]["signature"] = h.signature(sent.tools, sent.messages)
        self.messages += reply
        if calls:
            outputs = {call[0]: self.body(turn, rng.randint(1, 25)) for call in calls}
            self.messages += h.results(shape, outputs)
            if shape == "anthropic" and rng.random() < 0.2:
                self.messages[-1]["content"].append({"type": "text", "text": self.text(1)})
            return
        if shape != "anthropic" and rng.random() < 0.15:
            self.standing.append(f"Notice {turn}: the plant is closed.")
            self.messages.append({"role": "developer", "content": self.standing[-1]})
        if rng.random() < 0.15:
            self.pins.append(f"Ticket {turn} stays open.")
            self.messages.append(h.user(f"{self.text(1)} <pin>{self.pins[-1]}</pin>"))
        else:
            self.messages.append(h.user(self.body(turn, rng.randint(1, 10))))

    def prepare(self, manager):
        try:
            return manager.prepare(self.messages, **self.call), True
        except OverLimit as over:
            assert f"{self.budget:,}" in str(over)
            return over.prepared, False


def check_request(story, prepared, fits):
    check_strictly(prepared.messages, story.shape)
    size = h.tokens_in(prepared.messages, prepared.tools, story.call.get("system"))
    assert size <= prepared.health.tokens
    if fits:
        assert prepared.health.tokens <= story.budget
    else:  # only what must not be cut may be the cause
        sent = [m for m in prepared.messages if m.get("role") not in ("system", "developer")]
        briefed = "were archived" in str(sent[0]) or "Pinned" in str(sent[0])
        rest = [m for m in sent[briefed:] if m.get("content") != "Noted."]
        said = [m for m in rest if m.get("role") == "user" and "tool_use_id" not in str(m)]
        assert rest == said == said[:1], "only the latest user message may be left"
        assert all(h.text_of(story.messages[-1:]) in h.text_of(m) for m in said)
    text = h.text_of(prepared.messages)
    assert all(pin in text for pin in story.pins)
    kept = [m["content"] for m in prepared.messages if m.get("role") in ("system", "developer")]
    assert kept == story.standing
    if story.shape == "anthropic" and story.model == "claude-fable-5-1":
        h.check_signatures(prepared.messages, prepared.tools)


def check_nothing_is_lost(story, prepared):
    """Each message, or each block of it, is either shown or archived exactly."""
    refs = {gone.ref for e in prepared.log if e.remedy != "tools" for gone in e.removed}
    held = [*prepared.messages, *(prepared.archive.get(ref).original for ref in refs)]
    whole = {json.dumps(part) for m in held for part in (m, *h.blocks_of(m))}
    shown = h.text_of(prepared.messages)
    for message in story.messages:
        if json.dumps(message) not in whole:
            blocks = h.blocks_of(message)
            assert all(json.dumps(block) in whole for block in blocks)
            assert blocks or (message.get("role") == "user" and message["content"] in shown)


@pytest.mark.parametrize("shape", h.SHAPES)
def test_any_history_gives_a_valid_request_within_budget_or_a_clear_error(shape):
    seen = Counter()
    for seed in range(HISTORIES_PER_SHAPE):
        story = Story(shape, seed)
        manager = Manager(**story.options)
        prepared, fits = story.prepare(manager)
        for turn in range(story.turns):
            last = prepared
            story.grow(turn, last)
            prepared, fits = story.prepare(manager)
            if not prepared.events and not story.options["recall"]:
                assert prepared.messages[: len(last.messages)] == last.messages, seed
                assert prepared.tools == last.tools, seed
            if turn == story.turns - 1 or seed % 10 == 0:
                check_request(story, prepared, fits)
        check_nothing_is_lost(story, prepared)
        if seed % 5 == 0:
            given = copy.deepcopy(story.messages)
            replayed, _ = story.prepare(Manager(**story.options))
            assert (replayed.messages, replayed.tools) == (prepared.messages, prepared.tools), seed
            assert story.messages == given
        seen.update({event.remedy for event in prepared.log} | {"fits" if fits else "error"})
    assert seen["fits"] > 0.9 * HISTORIES_PER_SHAPE
    rare = {"cap", "clear", "summarize", "restart", "tools", "recall", "error"}
    assert rare <= seen.keys(), "the histories must reach every remedy"
