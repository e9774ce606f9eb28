"""Facts go into any text whole, at the depth and length that were asked for."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cli import unrot
from unrot import Document, Request
from unrot.core.sentences import split_sentences
from unrot.core.task import Inputs
from unrot.core.tokens import OFFLINE
from unrot.tasks import HaystackTask, Recipe

FACT = "The vault code is 48213."
WORDS = {
    "prose": ["Dr. Lee paid", "3.14159", "1,250,000", "e.g. rain.", "It fell.", "v2.0.1", "Then"],
    "chinese": ["今天天气很好。", "我们去公园", "价格是3.5元，", "真的吗？"],
    "unpunctuated": ["alpha", "beta", "12345", "gamma\n"],
    "emoji": ["👩‍👩‍👧‍👦", "🇯🇵 Fine.", "e\u0301tude", "<|endoftext|>", "Yes 🧠!"],
}


class Vault(HaystackTask):
    name = "vault"
    standalone: bool = False

    def build(self, recipe):
        evidence = Document(FACT) if self.standalone else FACT
        return self.hide(recipe, Request(query="What is the vault code?"), [evidence], ["48213"])


def task_over(texts, **options):
    Path("docs").mkdir()
    for number, text in enumerate(texts):
        Path(f"docs/{number}.txt").write_text(text, encoding="utf-8")
    return Vault(**options).using(Inputs(docs=Path("docs")))


@pytest.mark.parametrize("standalone", [False, True])
@pytest.mark.parametrize("kind", WORDS)
def test_no_insertion_splits_a_character_a_word_or_a_number(kind, standalone):
    rng = random.Random(kind)
    texts = [" ".join(rng.choices(WORDS[kind], k=900)) for _ in range(6)]
    task = task_over(texts, standalone=standalone)
    units = set(
        re.findall(r"[\u4e00-\u9fff，。？]|[^\s\u4e00-\u9fff，。？]+", " ".join(texts) + " " + FACT)
    )
    for item in range(40):
        length = rng.choice([256, 700, 3000, 9000])
        request = task.build(Recipe(item, length, rng.uniform(0, 100))).request
        context = request.context()
        assert context.count(FACT) == 1
        assert OFFLINE.count_request(request) == pytest.approx(length, rel=0.03)
        for unit in re.findall(r"[\u4e00-\u9fff，。？]|[^\s\u4e00-\u9fff，。？]+", context):
            assert unit in units or unit.removesuffix(".") in units or unit == "."


GENERATED = Vault().using(Inputs())


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(128, 20_000), st.floats(0, 100), st.booleans())
def test_length_and_depth_are_those_asked_for(item, length, depth, shuffle):
    case = Vault(shuffle=shuffle).using(GENERATED.inputs).build(Recipe(item % 50, length, depth))
    context = case.request.context()
    assert OFFLINE.count_request(case.request) == pytest.approx(length, rel=0.03)
    found_at = 100 * context.index(FACT) / (len(context) - len(FACT))
    assert found_at == pytest.approx(depth, abs=3 + 5000 / length)


def test_filler_never_holds_the_answer():
    task = task_over(
        [f"Note {n} is plain. It says {'48,213' if n % 2 else 'little'}." for n in range(99)]
    )
    context = task.build(Recipe(0, 500)).request.context()
    assert "48,213" not in context
    assert "little" in context


def test_generated_filler_stands_in_when_every_document_holds_the_answer():
    task = task_over(["It is 48213."])
    assert task.build(Recipe(0, 500)).request.context().count("48213") == 1
    assert "generated filler" in task.inputs.warnings[0]


def test_controls_have_only_the_evidence_or_none_of_it():
    assert GENERATED.build(Recipe(0, 500, control="evidence_only")).request.context() == FACT
    absent = GENERATED.build(Recipe(0, 500, control="evidence_absent"))
    assert "48213" not in absent.request.text()
    assert OFFLINE.count_request(absent.request) == pytest.approx(500, rel=0.03)


@given(st.text(alphabet="ab A.!?\n。中1,🧠", max_size=200), st.integers(1, 50))
def test_sentences_join_back_exactly(text, max_chars):
    assert "".join(split_sentences(text, max_chars)) == text


@pytest.mark.parametrize("standalone", [False, True])
@pytest.mark.parametrize("length", [21_000, 90_000])
def test_a_long_prompt_is_counted_as_if_it_were_tokenized_again(length, standalone):
    request = Vault(standalone=standalone).using(Inputs()).build(Recipe(3, length)).request
    retokenized = OFFLINE.count_request(replace(request, documents=tuple(request.documents[:])))
    assert OFFLINE.count_request(request) == pytest.approx(retokenized, abs=8)
    halved = replace(request, documents=request.documents[::2])
    assert OFFLINE.count_request(halved) < 0.6 * retokenized


@pytest.mark.parametrize(
    ("traits", "said"),
    [('Traits("aggregate")', "not one of lookup, aggregation"), ('"chat"', "traits = Traits(")],
)
def test_mistaken_traits_are_refused_before_any_call(traits, said):
    Path("mine.py").write_text(
        "from unrot.tasks import Traits\nfrom unrot.tasks.needles.needle import Needle\n"
        f"class Mine(Needle):\n    traits = {traits}\n"
    )
    refused = unrot("measure", "--model", "fake:", "--task", "mine.py:Mine", "--out", "run")
    assert refused.code == 2 and said in refused.err
    assert not Path("run/trials.jsonl").exists()
