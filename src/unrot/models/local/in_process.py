"""What `local:` and `hf:` share: the tokenizer, the window and one worker thread."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock
from typing import Any, TypeVar

from unrot.core.backend import Backend, ModelOptions
from unrot.core.errors import ContextOverflow, InputError, ProviderUnusable
from unrot.core.reply import Reply, Usage
from unrot.core.request import Request
from unrot.core.sync import in_daemon_thread
from unrot.encoders.hub import revision
from unrot.models.chat_tokenizer import ChatTokenizer

T = TypeVar("T")

_DEFAULT_OUTPUT_TOKENS = 512


class InProcessModel(Backend):
    paid = False
    counts_exactly = True
    max_concurrency = 1
    tokenizer: ChatTokenizer

    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        provider, _, self.repo = spec.partition(":")
        for name, value in options.params.items():
            if (name, value) != ("temperature", 0):
                raise InputError(f"{provider}: always decodes greedily. Remove {name}={value}.")
        self._revision = ""
        self._stop_tokens: set[int] = set()
        self._loaded = False
        self._setting_up = Lock()
        self._worker = ThreadPoolExecutor(1, "unrot-model")

    @abstractmethod
    def _read_window(self) -> int | None: ...

    @abstractmethod
    def _load(self) -> None: ...

    @abstractmethod
    def _unload(self) -> None: ...

    @abstractmethod
    def _answer(self, request: Request, stop: Event) -> Reply:
        """Runs on the worker thread. Once `stop` is set, nobody waits for the result."""

    @property
    def settings(self) -> dict[str, Any]:
        return {"revision": self._revision} if self._revision else {}

    async def describe(self) -> None:
        if not self._revision:
            await in_daemon_thread(self._describe)

    async def start(self) -> None:
        await self.describe()
        if not self._loaded:
            await in_daemon_thread(self._start)

    async def close(self) -> None:
        if self._loaded:
            self._loaded = False
            await asyncio.wrap_future(self._worker.submit(self._unload))

    async def __call__(self, request: Request) -> Reply:
        return await self._on_worker(self._answer, request)

    async def _on_worker(self, work: Callable[[Request, Event], T], request: Request) -> T:
        if request.tools:
            raise ProviderUnusable(
                f"{self.spec} cannot call tools here. Serve the model with llama-server, Ollama "
                "or vLLM, and use openai: with --base-url."
            )
        await self.start()
        stop = Event()
        try:
            return await asyncio.wrap_future(self._worker.submit(work, request, stop))
        finally:
            stop.set()

    def _describe(self) -> None:
        with self._setting_up:
            if self._revision:
                return
            self.tokenizer = ChatTokenizer(self.repo)
            # A model that cannot be prompted is refused before its weights are downloaded.
            self.tokenizer.count_request(Request(query="?"))
            self.generates = not self.tokenizer.classifies
            own = self._read_window()
            if own and self.window and self.window > own:
                self.warnings.append(f"{self.spec} holds {own:,} tokens, not {self.window:,}.")
            self.window = min(filter(None, (own, self.window)), default=None)
            self.window_is_certain = self.window is not None
            self._revision = revision(self.repo)

    def _start(self) -> None:
        with self._setting_up:
            if not self._loaded:
                self._load()
                if self.generates:
                    self._stop_tokens = self.tokenizer.stop_tokens()
                self._loaded = True

    def _check_fits(self, prompt: list[int], reply_tokens: int) -> None:
        if self.window and len(prompt) + reply_tokens > self.window:
            raise ContextOverflow(
                f"The prompt has {len(prompt):,} tokens, and {self.spec} holds {self.window:,}"
                + (", its reply included." if reply_tokens else "."),
                limit=self.window,
                sent=len(prompt),
            )

    def _room(self, request: Request, prompt: list[int]) -> int:
        """How many tokens the reply may have."""
        self._check_fits(prompt, 1)
        wanted = request.max_output_tokens or _DEFAULT_OUTPUT_TOKENS
        return min(wanted, self.window - len(prompt)) if self.window else wanted

    def _reply(self, prompt: list[int], tokens: Iterable[int], cached: int = 0) -> Reply:
        written, ended = [], False
        for token in tokens:
            if ended := token in self._stop_tokens:
                break
            written.append(token)
        return Reply(
            self.tokenizer.decode(written).strip(),
            usage=Usage(len(prompt), len(written) + ended, cached),
            stop_reason="stop" if ended else "output_cap",
        )
