"""`local:` runs a small chat model in this process, on onnxruntime, with no key and no torch."""

from __future__ import annotations

from importlib.metadata import version
from threading import Event

from unrot.core.backend import ModelOptions
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.models.local.in_process import InProcessModel
from unrot.models.local.llama import read_shape

__all__ = ["DEFAULT_MODEL", "LocalModel"]

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class LocalModel(InProcessModel):
    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(f"local:{spec.partition(':')[2] or DEFAULT_MODEL}", options)
        self.engine = f"onnxruntime {version('onnxruntime')}"

    @property
    def caches(self) -> bool:
        return True

    def _read_window(self) -> int:
        return read_shape(self.repo).window

    def _load(self) -> None:
        from unrot.models.local.decoder import GreedyDecoder

        self._decoder = GreedyDecoder(self.repo, read_shape(self.repo))

    def _unload(self) -> None:
        del self._decoder

    def _answer(self, request: Request, stop: Event) -> Reply:
        prompt = self.tokenizer.encode(request).ids
        tokens, cached = self._decoder.generate(prompt, self._room(request, prompt), stop)
        return self._reply(prompt, tokens, cached)
