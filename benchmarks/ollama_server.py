"""Run `unrot measure` against a real Ollama, on its native route and on its compatible one.

    python -m benchmarks.ollama_server /path/to/ollama

The model holds 1,024 tokens. `ollama:` must discover that, and get a refusal for a longer prompt.
Through `openai:` Ollama cuts such a prompt silently, and the run must notice.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.llama_server import WINDOW, free_port, measure, serving, write_gguf
from unrot.core.backend import ModelOptions
from unrot.core.errors import ContextOverflow
from unrot.core.request import Request
from unrot.models import open_model

RUNS = {
    "ollama": (["--param", "stream=true"], "overflow"),
    "openai": (["--window", "8k"], "truncated"),
}


async def overflow(url: str) -> list[str]:
    """A run sends nothing past a window that it knows, so this asks the adapter itself."""
    model = open_model("ollama:smollm2", ModelOptions(base_url=url))
    await model.describe()
    try:
        reply = await model(Request(query="Bulbs and hedges. " * WINDOW, max_output_tokens=4))
    except ContextOverflow as refusal:
        print(f"  window {model.window}; {refusal}")
        return []
    finally:
        await model.close()
    return [f"a prompt past the window was answered, with {reply.usage}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", type=Path, help="the ollama program")
    parser.add_argument("--samples", type=int, default=4)
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} does not exist. conda-forge's ollama has it.")
    program, faults = arguments.program.resolve(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder, url = Path(scratch), f"http://127.0.0.1:{free_port()}"
        write_gguf(folder / "model.gguf", WINDOW)
        (folder / "Modelfile").write_text("FROM ./model.gguf\nPARAMETER num_thread 1\n")
        env = {"PATH": os.defpath, "HOME": scratch, "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
        with serving([program, "serve"], f"{url}/api/version", folder / "server.log", env):
            create = [program, "create", "smollm2"]
            subprocess.run(create, cwd=folder, env=env, check=True, capture_output=True)
            print("ollama: a prompt past the window", flush=True)
            faults += asyncio.run(overflow(url))
            for provider, (flags, beyond) in RUNS.items():
                print(provider, *flags, flush=True)
                found = measure(provider, url, flags, arguments.samples, folder / provider, beyond)
                faults += [f"{provider}: {fault}" for fault in found]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
