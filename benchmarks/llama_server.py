"""Run `unrot measure` against a real llama-server, through the three APIs that it speaks.

    python -m benchmarks.llama_server /path/to/llama-server

The server holds 1,024 tokens a request. Each adapter runs twice: once it discovers that window, and
once it is told a larger one, streams, and meets the server's own overflow error. Then each SDK's
own client sends a chat that is too long, bare and through `unrot.wrap`.
"""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import anthropic
import gguf
import httpx2
import numpy as np
import onnx  # noqa: F401  (teaches numpy bfloat16)
import openai
from safetensors.numpy import load_file

import unrot
from unrot.conversation import Manager
from unrot.core.overflow import OVERFLOW
from unrot.encoders.hub import fetch, read_json
from unrot.experiment.store import read_trials

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW, SLOTS = 1024, 2
PROVIDERS = ("openai", "anthropic", "openai-responses")
KEYS = ("OPENAI_", "ANTHROPIC_", "OLLAMA_")
LENGTHS = (256, 768, 2000)
RUNS = {"discovered": [], "told 8k, streamed": ["--window", "8k", "--param", "stream=true"]}


def write_gguf(path: Path, window: int | None = None) -> None:
    config = read_json(fetch(REPO, "config.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(window or config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(fetch(REPO, "model.safetensors")).items():
        weight = stored.astype(np.float32)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring values, where transformers rotates a head's halves.
            weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2)
            weight = weight.reshape(stored.shape)
        weight = weight.astype(np.float16) if weight.ndim == 2 else weight
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer: gguf.GGUFWriter, config: dict) -> None:
    tokenizer = read_json(fetch(REPO, "tokenizer.json"))
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(fetch(REPO, "tokenizer_config.json"))["chat_template"])


def free_port() -> int:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@contextmanager
def serving(command: list, health: str, log: Path, env: dict | None = None) -> Iterator[None]:
    with log.open("w") as output:
        server = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not is_ready(health):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The server did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        server.wait()


def is_ready(url: str) -> bool:
    try:
        return httpx2.get(url, trust_env=False).is_success
    except httpx2.HTTPError:
        return False


def measure(
    provider: str, url: str, flags: list[str], samples: int, out: Path, beyond: str = "overflow"
) -> list[str]:
    """Print the figures, and return what is wrong. `beyond` is the outcome past the window."""
    command = [sys.executable, "-m", "unrot", "measure", "--model", f"{provider}:smollm2"]
    command += ["--base-url", f"{url}/v1", "--lengths", ",".join(map(str, LENGTHS)), *flags]
    command += ["--samples", str(samples), "--concurrency", str(SLOTS), "--no-controls"]
    command += ["--out", str(out), "--yes", "--json"]
    keyless = {k: v for k, v in os.environ.items() if not k.startswith(KEYS)}
    run = subprocess.run(command, env=keyless, cwd=out.parent, capture_output=True, text=True)
    if run.returncode:
        return [f"exit code {run.returncode}: {run.stderr[-1000:]}"]
    [curve] = json.loads(run.stdout)["curves"]
    trials = [trial for trial in read_trials(out) if trial.kind == "trial"]
    faults = []
    for row in curve["by_length"]:
        length = row["length"]
        counts = [t.reported_tokens or 0 for t in trials if t.recipe.length == length]
        print(f"  {length:>5}  counted {min(counts)}-{max(counts)}  {row['outcomes']}")
        if length > WINDOW and row["outcomes"] != {beyond: samples}:
            faults.append(f"{length} tokens did not end as {beyond}")
        if length < WINDOW and row["scored"] < samples:
            faults.append(f"trials of {length} tokens went unscored")
        if length < WINDOW and not all(0.9 < count / length < 1.1 for count in counts):
            faults.append(f"prompts are over 10% off {length} tokens by the server's count")
    return faults


def chat(provider: str, url: str) -> list[str]:
    """A history that the server refuses must get a reply when it is managed, streamed or not."""
    turns = [
        {"role": role, "content": f"Note {n}: the garden committee talked about hedges."}
        for n in range(60)
        for role in ("user", "assistant")
    ]
    turns.append({"role": "user", "content": "What did the committee talk about?"})
    if provider == "openai-responses":
        turns = [turn | {"type": "message"} for turn in turns]
    if provider == "anthropic":
        bare = anthropic.Anthropic(base_url=url, api_key="none", max_retries=0)
    else:
        bare = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)

    def create(client: object, **options: object) -> object:
        if provider == "openai-responses":
            return client.responses.create(model="m", input=turns, max_output_tokens=16, **options)
        route = client.messages if provider == "anthropic" else client.chat.completions
        return route.create(model="m", messages=turns, max_tokens=16, **options)

    try:
        create(bare)
        return ["the bare chat did not overflow"]
    except (openai.BadRequestError, anthropic.BadRequestError) as refusal:
        if not OVERFLOW.search(str(refusal)):
            raise
    wrapped = unrot.wrap(bare, conversation=Manager(budget=WINDOW // 2))
    [edit] = unrot.edits_of(create(wrapped))
    # Last, since the server may drop the connection after a stream.
    events = len(list(create(wrapped, stream=True)))
    print(f"  {edit.tokens_before} tokens sent as {edit.tokens_after}; {events} events in a stream")
    return [] if events > 1 else ["the managed stream was empty"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("server", type=Path, help="the llama-server program")
    parser.add_argument("--samples", type=int, default=4)
    parser.add_argument("--provider", choices=PROVIDERS, action="append")
    parser.add_argument("--keep", type=Path, help="a new folder for the runs and the server's log")
    arguments = parser.parse_args()
    if not arguments.server.is_file():
        parser.error(f"{arguments.server} does not exist. conda-forge's llama.cpp has it.")
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch) / "runs").resolve()
        folder.mkdir()
        model, log = Path(scratch) / "model.gguf", folder / "server.log"
        write_gguf(model)
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        options = f"--host 127.0.0.1 --port {port} -c {WINDOW * SLOTS} -np {SLOTS} -t 1 --offline"
        with serving([arguments.server, "-m", model, *options.split()], f"{url}/health", log):
            for provider in arguments.provider or PROVIDERS:
                for number, (name, flags) in enumerate(RUNS.items()):
                    print(f"{provider}: window {name}", flush=True)
                    before, out = overflows(log), folder / f"{provider}-{number}"
                    found = measure(provider, url, flags, arguments.samples, out)
                    refused = overflows(log) - before
                    print(f"  the server refused {refused} requests")
                    if bool(refused) != bool(flags):
                        found.append(f"the server refused {refused} requests")
                    faults += [f"{provider}, {name}: {fault}" for fault in found]
                print(f"{provider}: a wrapped client", flush=True)
                faults += [f"{provider}, wrapped: {fault}" for fault in chat(provider, url)]
    sys.exit("\n".join(faults) or None)


def overflows(log: Path) -> int:
    lines = log.read_text(errors="replace").splitlines()
    return sum("send_error" in line and "exceeds the available context" in line for line in lines)


if __name__ == "__main__":
    main()
