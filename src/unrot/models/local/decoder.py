"""Greedy decoding on onnxruntime, with a KV cache that outlives the call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from threading import Event

import numpy as np
from numpy.typing import NDArray

from unrot.encoders.hub import prepared
from unrot.encoders.session import open_session
from unrot.models.local.llama import GRAPH_VERSION, Shape, write_graph

_CHUNK = 256  # tokens read at a time: as fast as any size, and a cancellation waits for one
_GUESS = 7  # checking this many guessed tokens costs under twice as much as making one


class GreedyDecoder:
    def __init__(self, repo: str, shape: Shape) -> None:
        folder = prepared(repo, GRAPH_VERSION, partial(write_graph, repo, shape))
        self._session = open_session(folder / "model.onnx")
        self._binding = self._session.io_binding()
        self._shape = shape
        self._held: list[int] = []  # the tokens whose keys and values are in the cache
        self._cache: NDArray[np.float32] = self._allocate(0)

    def generate(self, prompt: list[int], room: int, stop: Event) -> tuple[Iterator[int], int]:
        """Up to `room` tokens, made on demand, and how much of the prompt was cached."""
        cached = _shared_length(self._held, prompt[:-1])
        del self._held[cached:]
        self._reserve(len(prompt) + room)
        return self._continue(prompt, len(prompt) + room, stop), cached

    def _continue(self, prompt: list[int], limit: int, stop: Event) -> Iterator[int]:
        text = list(prompt)
        while len(text) < limit:
            if stop.is_set():
                raise CancelledError
            unread = text[len(self._held) :]
            if len(unread) > _CHUNK:
                self._feed(unread[:_CHUNK], wanted=0)
                continue
            # Answers mostly copy from the prompt, and a step's cost is in fetching the weights.
            # So a guess rides along, and only the tokens that greedy decoding agrees with stay.
            guess = _guess(text)[: limit - len(text) - 1]
            chosen = self._feed(unread + guess, wanted=len(guess) + 1)
            chosen = chosen[: _shared_length(chosen, guess) + 1]
            text += chosen
            del self._held[len(text) - 1 :]
            yield from chosen

    def _feed(self, tokens: Sequence[int], wanted: int) -> list[int]:
        """Append tokens to the cache, and return what follows each of the last `wanted`."""
        total = len(self._held) + len(tokens)
        inputs = {
            "tokens": np.array([tokens], np.int64),
            "wanted": np.arange(len(tokens) - wanted, len(tokens), dtype=np.int64),
            "last_position": np.array([total - 1], np.int32),
            "total": np.array(total, np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        self._binding.bind_output("logits")
        self._session.run_with_iobinding(self._binding)
        self._held += tokens
        return list(self._binding.get_outputs()[0].numpy().argmax(-1).tolist())

    def _allocate(self, capacity: int) -> NDArray[np.float32]:
        shape = self._shape
        return np.zeros((shape.layers, 2, 1, shape.kv_heads, capacity, shape.head_size), np.float32)

    def _reserve(self, tokens: int) -> None:
        if tokens <= self._cache.shape[-2]:
            return
        grown = self._allocate(min(1 << (tokens - 1).bit_length(), self._shape.window))
        grown[..., : len(self._held), :] = self._cache[..., : len(self._held), :]
        self._cache = grown
        self._binding.bind_output("logits")  # outputs come back in the order first bound
        for index, layer in enumerate(grown):
            for part, buffer in zip(("key", "value"), layer, strict=True):
                # One buffer as both input and output: attention appends to it in place.
                place = ("cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
                self._binding.bind_input(f"past_{part}{index}", *place)
                self._binding.bind_output(f"present_{part}{index}", *place)


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _guess(text: list[int]) -> list[int]:
    """What came next at the latest place that best matches the last two to four tokens."""
    tokens = np.array(text)
    ends = np.flatnonzero(tokens[:-1] == tokens[-1])
    guess: list[int] = []
    for back in range(1, min(4, len(text))):
        ends = ends[(ends >= back) & (tokens[ends - back] == tokens[-1 - back])]
        if ends.size:
            guess = text[ends[-1] + 1 : ends[-1] + 1 + _GUESS]
    return guess
