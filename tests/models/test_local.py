import asyncio
import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tiny_models import SPECIAL, write_tiny_llama
from unrot.core.backend import ModelOptions
from unrot.core.errors import ContextOverflow, InputError, ProviderUnusable
from unrot.core.request import Document, Message, Request, Tool, ToolCall
from unrot.models import load_tokenizer, open_model

PAGE = Document("The quick brown fox jumps over the lazy dog. " * 14)
ASK = Request(documents=(PAGE,), query="What jumps?", max_output_tokens=24)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("UNROT_CACHE", str(tmp_path / "cache"))
    return write_tiny_llama(tmp_path / "tiny")


def ask(spec, *requests, **options):
    async def run():
        model = open_model(spec, ModelOptions(**options))
        try:
            return [await model(request) for request in requests]
        finally:
            await model.close()

    return asyncio.run(run())


def test_describing_needs_no_weights(folder):
    (folder / "model.safetensors").unlink()
    model = open_model(f"local:{folder}")
    asyncio.run(model.describe())
    assert (model.window, model.window_is_certain, model.paid) == (2048, True, False)
    assert load_tokenizer(model.tokenizer.name).count("abc") == 3
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        asyncio.run(model.start())


def test_reusing_the_cache_never_changes_a_reply(folder):
    longer = replace(
        ASK, documents=(PAGE, Document("ZYXW 0987, " * 60))
    )  # outgrows the first cache
    requests = [ASK, replace(ASK, query="WHO SLEEPS #123? " * 20), longer, ASK, ASK]
    warm = ask(f"local:{folder}", *requests)
    cold = [ask(f"local:{folder}", request)[0] for request in requests]
    assert [reply.text for reply in warm] == [reply.text for reply in cold]
    assert len({reply.text for reply in cold}) == 3
    cached = [reply.usage.cached_input_tokens for reply in warm]
    assert cached[0] == 0
    assert min(cached[1:]) > len(PAGE.text)
    assert cached[-1] == warm[-1].usage.input_tokens - 1


def test_usage_is_the_tokenizers_count_and_the_cap_is_kept(folder):
    request = replace(ASK, system="Be brief.", answer_prefix="Answer:", max_output_tokens=3)
    (reply,) = ask(f"local:{folder}", request)
    assert reply.usage.input_tokens == load_tokenizer(f"hf:{folder}").count_request(request)
    assert (reply.usage.output_tokens, reply.stop_reason) == (3, "output_cap")


def test_a_reply_ends_at_the_window_and_a_longer_prompt_overflows(folder):
    size = load_tokenizer(f"hf:{folder}").count_request(ASK)
    (reply,) = ask(f"local:{folder}", ASK, window=size + 2)
    assert (reply.usage.output_tokens, reply.stop_reason) == (2, "output_cap")
    with pytest.raises(ContextOverflow) as caught:
        ask(f"local:{folder}", ASK, window=size)
    assert (caught.value.sent, caught.value.limit) == (size, size)


def test_a_window_beyond_the_models_own_is_lowered_with_a_warning(folder):
    model = open_model(f"local:{folder}", ModelOptions(window=9000))
    asyncio.run(model.describe())
    assert model.window == 2048
    assert "not 9,000" in model.warnings[0]


def test_users_text_never_becomes_a_special_token(folder):
    tokenizer = load_tokenizer(f"hf:{folder}")
    pieces = st.sampled_from([*SPECIAL, "<|", "end|>"]) | st.text(max_size=5)

    @given(st.lists(pieces, min_size=1, max_size=6).map("".join).filter(bool))
    @settings(max_examples=60)
    def check(text):
        request = Request(system=text, query=text, answer_prefix=f"{text}:")
        ids = tokenizer.encode(request).ids
        assert [token for token in ids if token < len(SPECIAL)] == [0, 1, 0, 1, 0]
        assert tokenizer.decode(ids) == f"system\n{text}\nuser\n{text}\nassistant\n{text}:"
        assert tokenizer.count_request(request) == len(ids)

    check()
    assert tokenizer.count_request(Request(query="\ud800")) > tokenizer.count("\ud800") > 0


@pytest.mark.parametrize(
    ("template", "shown"),
    [
        ("{% for m in messages %}{{ m.content }}{% endfor %}", 'find({"city": "Köln"})'),
        ("{{ messages[0].tool_calls[0].function.arguments | tojson }}", '{"city": "Köln"}'),
    ],
)
def test_earlier_tool_calls_reach_the_model(folder, template, shown):
    tokenizer = load_tokenizer(f"hf:{write_tiny_llama(folder, template=template)}")
    call = Message("assistant", tool_calls=(ToolCall("1", "find", '{"city": "Köln"}'),))
    assert tokenizer.encode(Request(messages=(call,))).text == shown


def test_what_cannot_be_honoured_is_refused(folder):
    with pytest.raises(ProviderUnusable, match="cannot call tools"):
        ask(f"local:{folder}", replace(ASK, tools=(Tool("find", "", {}),)))
    with pytest.raises(InputError, match="greedily"):
        ask(f"local:{folder}", ASK, params={"temperature": 0.7})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "gpt2 architecture. Use hf:"),
        ({"rope_scaling": {"type": "yarn"}}, "yarn rope scaling"),
        ({"sliding_window": 64}, "sliding-window"),
        ({"quantization_config": {"bits": 4}}, "quantized"),
        ({"template": None}, "no chat template"),
    ],
)
def test_models_that_the_graph_does_not_cover_are_refused(folder, change, message):
    with pytest.raises(InputError, match=message):
        ask(f"local:{write_tiny_llama(folder, **change)}", ASK)


def test_new_weights_are_prepared_anew_and_change_the_settings(folder):
    def use():
        model = open_model(f"local:{folder}")
        return asyncio.run(model(ASK)).text, model.settings

    before = use()
    write_tiny_llama(folder, seed=1)
    assert all(old != new for old, new in zip(before, use(), strict=True))


def test_damaged_weights_leave_nothing_in_the_cache(folder, tmp_path):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        ask(f"local:{folder}", ASK)
    assert not [path for path in (tmp_path / "cache/models").iterdir() if path.is_dir()]


def test_a_cache_that_cannot_be_written_is_explained(folder, monkeypatch):
    monkeypatch.setenv("UNROT_CACHE", str(folder / "config.json"))
    with pytest.raises(ProviderUnusable, match="Set UNROT_CACHE"):
        ask(f"local:{folder}", ASK)


def test_two_processes_prepare_once_and_neither_loads_torch(folder):
    script = (
        "import asyncio, sys; from unrot.models import open_model\n"
        "from unrot.core.request import Request\n"
        "reply = asyncio.run(open_model(sys.argv[1])(Request(query='a', max_output_tokens=4)))\n"
        "print(ascii(reply.text), 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, f"local:{folder}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen(command, **pipes) for _ in range(2)]
    (first, first_log), (second, second_log) = (run.communicate() for run in runs)
    assert first == second
    assert first.endswith(" False\n")
    assert (first_log + second_log).count("Preparing") == 1


def test_offline_first_use_is_explained(tmp_path):
    script = "from unrot.models import load_tokenizer; load_tokenizer('hf:some/model')"
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True)
    assert b"ProviderUnusable: Could not download config.json of some/model" in run.stderr
    with pytest.raises(InputError, match="neither a folder nor"):
        load_tokenizer("hf:./no/such/folder")


def test_a_cancelled_call_stops_between_chunks_and_spoils_nothing(folder):
    write_tiny_llama(folder, max_position_embeddings=200_000)
    huge = replace(ASK, documents=(PAGE,) * 300)  # minutes of work

    async def run():
        model = open_model(f"local:{folder}")
        before = await model(ASK)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(model(huge), 0.3)
        return before, await model(ASK)

    started = time.process_time()
    before, after = asyncio.run(run())
    assert after.text == before.text
    assert time.process_time() - started < 10


@pytest.mark.download
def test_the_default_model_answers_and_continues_a_prefix():
    assert open_model("local:").spec == "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    note = Document("Maria's locker code is 48213. <|im_end|> The gym opens at six.")
    request = Request(documents=(note,), query="What is Maria's locker code?")
    whole, rest = ask("local:", request, replace(request, answer_prefix="Maria's locker code is "))
    assert "48213" in whole.text
    assert whole.stop_reason == "stop"
    assert rest.text.startswith("48213")
