"""One manager, many users."""

import asyncio
import gc
import threading
import time
from pathlib import Path

import pytest

from tests.support import histories as h
from tests.support.conversations import Loop
from unrot import InputError
from unrot.conversation import Archive, Manager
from unrot.conversation.archive import Archived
from unrot.conversation.callbacks import run_steps
from unrot.core.tokens import OfflineTokenizer

FACT = "The boathouse code is 7391204."
DAY = 86_400
each_archive = pytest.mark.parametrize("archive", [None, "archive.db"])


def long_chat(name, turns=8):
    history = [h.user("Hi"), *h.assistant("openai", f"Hello, {name}. {FACT}"), h.user("Go on.")]
    for turn in range(turns):
        history += [*h.assistant("openai", f"{name}: {h.prose(10, turn)}"), h.user("And then?")]
    return history


def bank(archive):
    balances = iter(["Ann has 111.", "Bob has 222.", "Cy has 333."])
    return Manager(budget="8k", archive=archive, subagent=lambda messages: next(balances))


def ask_balance(manager, **call):
    loop = Loop(manager, "What is my balance?", **call)
    assert " has " not in loop.text
    loop.use("delegate_task", task="Look up the signed-in user.")
    assert loop.sent.follow_up(h.assistant("openai", "Done.")) is None
    return loop


@each_archive
def test_users_who_cannot_be_told_apart_never_get_each_others_results(archive):
    manager = bank(archive)
    ann = ask_balance(manager)
    assert "111" in h.text_of(ann.say("Thanks.", "Done.").messages)
    bob = ask_balance(manager)
    assert "222" in bob.text
    assert "111" not in h.text_of(bob.say("Thanks.", "Done.").messages)
    assert "222" not in h.text_of(ann.say().messages)


@each_archive
def test_a_result_goes_only_to_the_history_that_has_its_reply(archive):
    manager = bank(archive)
    ann = ask_balance(manager)
    other = [*ann.history, *h.assistant("openai", "A canned greeting."), h.user("Well?")]
    assert manager.prepare(other, **ann.call).messages == other


@each_archive
def test_a_new_chat_under_a_known_id_gets_no_stale_result(archive):
    manager = bank(archive)
    ask_balance(manager, conversation="desk-1").say("Thanks.", "Done.")
    again = ask_balance(manager, conversation="desk-1")
    again.say("Thanks.", "Done.")
    assert ("111" in again.text, "222" in again.text) == (False, True)


@each_archive
def test_callers_share_nothing_even_under_one_id(archive):
    manager = Manager(budget=600, archive=archive)
    sent = manager.prepare(long_chat("Ann"), caller="sk-ann", conversation="1").messages
    found = [
        manager.prepare(sent, caller=key, conversation="1").search("boathouse")
        for key in ("sk-ann", "sk-bob", None)
    ]
    assert [FACT in text for text in found] == [True, False, False]
    assert not any(b"sk-ann" in path.read_bytes() for path in Path().glob("*.db"))


def test_a_search_never_shows_the_call_of_another_user_who_got_the_same_result():
    manager = Manager(budget=900)
    for name in ("ann.txt", "bob.txt"):
        loop = Loop(manager, "Hi")
        loop.read(f"{h.prose(20)} {FACT}", path=name)
        loop.until(1, loop.read)
        assert name in loop.sent.search("boathouse")


def test_no_summary_is_bought_again_among_many_live_conversations():
    """Here memory holds 28 of them, so each is read again from its history."""
    prompts = []
    manager = Manager(budget=900, memory_mb=16, summarizer=lambda p: prompts.append(p) or "Hm.")
    for turns in (7, 8):
        for number in range(140):
            manager.prepare(long_chat(f"user {number}", turns))
    assert len(prompts) == len(set(prompts)) >= 140


def test_what_is_kept_does_not_grow_with_the_chats_that_open_alike():
    manager, kept = Manager(budget=300, memory_mb=8), []
    for start in (0, 100):
        for number in range(start, start + 100):
            assert FACT in manager.prepare(long_chat(f"user {number}", 3)).search("boathouse")
        gc.collect()
        kept.append(sum(type(each) is Archived for each in gc.get_objects()))
    assert kept[1] <= kept[0]


def test_a_long_new_history_is_read_off_the_event_loop(monkeypatch):
    threads, count = set(), OfflineTokenizer.count_each

    def noted(self, texts):
        threads.add(threading.get_ident())
        return count(self, texts)

    monkeypatch.setattr(OfflineTokenizer, "count_each", noted)
    asyncio.run(Manager(budget=900).aprepare(long_chat("Ann", 30)))
    assert threads and threading.get_ident() not in threads


def test_a_dry_run_buys_and_stores_nothing():
    prompts, archive = [], Archive()
    manager = Manager(budget=900, archive=archive, summarizer=lambda p: prompts.append(p) or "Hm.")
    assert run_steps(manager.preparing(long_chat("Ann"), {}, dry=True)).log
    assert (prompts, archive.expire(-1)) == ([], 0)
    real = manager.prepare(long_chat("Ann"))
    assert run_steps(manager.preparing(long_chat("Ann"), {}, dry=True)).messages == real.messages


def test_a_conversation_is_erased_from_the_file_and_from_every_process():
    first, second = bank("archive.db"), bank("archive.db")
    ann, bob = (ask_balance(first, conversation="1", caller=key) for key in ("a", "b"))
    ann.say("Thanks.", "Done.")
    second.forget("1", caller="a")
    assert b"111" not in Path("archive.db").read_bytes()
    assert "111" not in h.text_of(ann.say().messages)
    assert "222" in h.text_of(bob.say("Thanks.", "Done.").messages)


def test_a_conversation_is_erased_from_memory():
    ann = ask_balance(manager := bank(None), conversation="1")
    ann.say("Thanks.", "Done.")
    manager.forget("1")
    assert "111" not in h.text_of(ann.say().messages)


def test_an_idle_conversation_expires_and_a_live_one_does_not(monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    manager = Manager(budget=600, archive=Archive("archive.db", expire_days=30))
    manager.prepare(long_chat("Idle"))
    for _ in range(3):
        live = manager.prepare(long_chat("Live"))
        now[0] += 20 * DAY
    stored = Path("archive.db").read_bytes()
    assert b"Idle" not in stored and b"Live" in stored and not live.events
    assert FACT in manager.prepare(long_chat("Idle")).search("boathouse")


def test_bad_limits_are_named():
    with pytest.raises(InputError, match="expire_days is a number"):
        Archive(expire_days="30d")
    with pytest.raises(InputError, match="memory_mb is a number"):
        Manager(budget=900, memory_mb=0)
