import asyncio
import json

import numpy as np
import pytest

from tests.support.tiny_models import write_tiny_llama
from unrot.core.errors import ContextOverflow, ProviderUnusable
from unrot.core.request import Document, Message, Request
from unrot.core.task import Inputs, Recipe
from unrot.models import load_tokenizer, open_model
from unrot.tasks.registry import open_task

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LETTERS = "abcdefghijklmnopqrstuvwxyz"
ASK = Request(query="".join(a + b for a in LETTERS for b in LETTERS), max_output_tokens=60)
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}


def assert_same_replies(name, requests):
    models = open_model(f"local:{name}"), open_model(f"hf:{name}")
    for request in requests:
        local, hf = (asyncio.run(model(request)) for model in models)
        assert local.text == hf.text != ""
        assert local.stop_reason == hf.stop_reason
        assert local.usage.input_tokens == hf.usage.input_tokens
        assert local.usage.output_tokens == hf.usage.output_tokens


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rope_scaling": LLAMA3_ROPE, "tie_word_embeddings": True},
        {"model_type": "qwen2", "architectures": ["Qwen2ForCausalLM"]},
        {"model_type": "mistral", "architectures": ["MistralForCausalLM"], "sliding_window": None},
    ],
    ids=["llama", "llama3", "qwen2", "mistral"],
)
def test_every_covered_architecture_gives_the_same_tokens(tmp_path, monkeypatch, settings):
    monkeypatch.setenv("UNROT_CACHE", str(tmp_path))
    folder = write_tiny_llama(tmp_path / "tiny", **settings)
    eager = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 3.0}
    (folder / "generation_config.json").write_text(json.dumps(eager))
    assert_same_replies(folder, [ASK])


@pytest.mark.download
def test_local_and_hf_give_the_same_tokens():
    task = open_task("needle-semantic", Inputs(tokenizer=load_tokenizer(f"hf:{SMOL}")))
    passage = "The ferry to Skarvik leaves from pier nine at 6:40, unless the bay has frozen over."
    copy = Request(query=f"Repeat this sentence exactly: {passage}", max_output_tokens=32)
    assert_same_replies(SMOL, [copy, *(task.build(Recipe(0, n)).request for n in (200, 700))])


@pytest.mark.download
@pytest.mark.parametrize("system", ["", "Be brief."])
def test_prompts_are_those_of_transformers(system):
    turns = (Message("user", "Hi 👋 "), Message("assistant", "\n你好"))
    request = Request(system=system, messages=turns, query="  What now?\n")
    chat = [{"role": m.role, "content": m.content} for m in request.render()]
    theirs = transformers.AutoTokenizer.from_pretrained(SMOL).apply_chat_template(
        chat, add_generation_prompt=True, return_dict=False
    )
    assert load_tokenizer(f"hf:{SMOL}").encode(request).ids == theirs


@pytest.mark.parametrize(
    "settings",
    [{}, {"model_type": "mistral", "architectures": ["MistralForCausalLM"], "sliding_window": 99}],
    ids=["full", "sliding"],
)
def test_attention_is_the_last_row_of_the_full_matrix(tmp_path, settings):
    folder = write_tiny_llama(tmp_path / "tiny", **settings)
    model = open_model(f"hf:{folder}")
    reply, weights = asyncio.run(model.attend(ASK))
    assert reply == asyncio.run(model(ASK))
    eager = transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    with torch.no_grad():
        full = eager(torch.tensor([model.tokenizer.encode(ASK).ids]), output_attentions=True)
    expected = torch.cat(full.attentions)[:, :, -1].mean((0, 1))
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_a_head_with_no_weights_is_refused(tmp_path):
    folder = write_tiny_llama(tmp_path / "tiny", architectures=["LlamaForSequenceClassification"])
    with pytest.raises(ProviderUnusable, match=r"lack score\.weight"):
        asyncio.run(open_model(f"hf:{folder}")(Request(query="a")))


def test_independent_labels_get_their_own_probabilities(tmp_path):
    folder = write_tiny_llama(tmp_path / "tiny")
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, problem_type="multi_label_classification", id2label={0: "rude", 1: "spam"}
    )
    theirs.save_pretrained(folder)
    model = open_model(f"hf:{folder}")
    odds = asyncio.run(model(ASK)).details["probabilities"]
    rude, spam = (
        theirs(torch.tensor([model.tokenizer.encode(ASK).ids])).logits[0].sigmoid().tolist()
    )
    assert odds == pytest.approx({"rude": rude, "spam": spam, "none": 1 - max(rude, spam)}, 1e-4)


@pytest.mark.download
def test_a_classifier_reads_only_the_documents_and_never_cuts():
    model = open_model(f"hf:{SST2}")

    def ask(text):
        request = Request(documents=(Document(text),), query="Awful!", instruction="Dreadful.")
        return asyncio.run(model(request)), request

    reply, request = ask("A lovely film.")
    assert reply.text == "POSITIVE"
    assert sum(reply.details["probabilities"].values()) == pytest.approx(1)
    assert reply.usage.input_tokens == load_tokenizer(f"hf:{SST2}").count_request(request) == 6
    assert asyncio.run(model(Request(query="Awful!"))).text == "NEGATIVE"
    assert ask("good " * 510)[0].usage.input_tokens == model.window == 512
    with pytest.raises(ContextOverflow) as caught:
        ask("good " * 511)
    assert (caught.value.sent, caught.value.limit) == (513, 512)
