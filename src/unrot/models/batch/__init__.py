"""A model whose calls are gathered into the provider's batches, at half the price."""

from __future__ import annotations

import asyncio
import hashlib
import json
import tempfile
import time
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from unrot.core.backend import Backend
from unrot.core.errors import CallFailed, InputError, ProviderUnusable, RunStopped, TransientError
from unrot.core.reply import Reply, Usage
from unrot.core.request import Request
from unrot.models.anthropic_messages import AnthropicMessages
from unrot.models.batch.journal import BatchJournal, SubmittedBatch
from unrot.models.batch.services import (
    AnthropicBatches,
    BatchRefused,
    OpenAIBatches,
    QueueFull,
    Service,
)
from unrot.models.connection import Response
from unrot.models.faults import Rejected
from unrot.models.openai_base import OpenAIBase

_DISCOUNT = 0.5
_QUIET_SECONDS = 0.6  # longer than a first retry's backoff, so that retries travel together
_FIRST_POLL, _LONGEST_POLL = 0.2, 60.0

Results = dict[str, Response]


@dataclass
class _Draft:
    """A batch that is still filling. Its requests wait in a file, not in memory."""

    lines: IO[bytes] = field(default_factory=tempfile.TemporaryFile)
    requests: list[str] = field(default_factory=list)


def refuse_if_batches_wait(journal_file: Path) -> None:
    if not all(entry.collected for entry in BatchJournal.load(journal_file).batches):
        raise InputError(
            "This run has batches that are paid for and not collected. Add --batch to collect "
            f"them, or delete {journal_file} to give them up."
        )


class BatchedModel(Backend):
    most_waiting = 100_000  # calls at once

    def __init__(self, model: Backend, journal_file: Path) -> None:
        if not (isinstance(model, OpenAIBase | AnthropicMessages) and model.has_batches):
            raise InputError(
                f"--batch works with openai:, openai-responses: and anthropic:, not {model.spec}."
            )
        super().__init__(model.spec, model.options)
        for name in ("tokenizer", "window", "window_is_certain", "paid", "engine", "warnings"):
            setattr(self, name, getattr(model, name))
        self.reasoning_room, self.fixed_output_cap = model.reasoning_room, model.fixed_output_cap
        self._model = model
        self._service: Service = (
            OpenAIBatches if isinstance(model, OpenAIBase) else AnthropicBatches
        )(model)
        self._file = journal_file
        self._journal = BatchJournal()
        self._earlier: dict[str, SubmittedBatch] = {}
        self._asked: Counter[str] = Counter()
        self._draft: tuple[_Draft, asyncio.Task[Results]] | None = None
        self._collecting: dict[str | None, asyncio.Task[Results]] = {}
        self._tasks: list[asyncio.Task[Results]] = []
        self._one_upload = asyncio.Lock()
        self._one_part = asyncio.Lock()

    @property
    def settings(self) -> dict[str, Any]:
        return self._model.settings

    @property
    def caches(self) -> bool:
        return False  # a batch runs in any order, so no prefix can be warmed

    @property
    def immediate(self) -> Backend:
        return self._model

    def cost(self, usage: Usage) -> float | None:
        full = self._model.cost(usage)
        return None if full is None else full * _DISCOUNT

    async def start(self) -> None:
        await self._model.start()
        self._journal = BatchJournal.load(self._file)
        for entry in list(self._journal.batches):
            if entry.batch_id is None:
                await self._confirm_or_forget(entry)
        self._earlier = {each: entry for entry in self._journal.batches for each in entry.requests}

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def __call__(self, request: Request) -> Reply:
        while True:
            parameters = self._model.payload(Request(max_output_tokens=request.max_output_tokens))
            response = await self._respond(request)
            try:
                return self._model.read(response)
            except Rejected as rejection:  # nothing was billed
                self._model.learn(rejection, parameters)

    async def _respond(self, request: Request) -> Response:
        request_id = self._next_id(request)
        while entry := self._earlier.get(request_id):
            if entry.batch_id not in self._collecting:
                self._collecting[entry.batch_id] = self._spawn(self._collect(entry))
            try:
                response = (await asyncio.shield(self._collecting[entry.batch_id])).get(request_id)
            except QueueFull:
                break
            if response and response.status == 200 and not self._had_less_room(response, request):
                return response
            request_id = self._next_id(request)  # it failed then, and is due another try
        response = (await asyncio.shield(self._enqueue(request_id, request))).get(request_id)
        if response is None:
            raise TransientError("The batch ended before this request was answered.")
        return response

    def _had_less_room(self, response: Response, request: Request) -> bool:
        """Whether it is the capped reply that this request is meant to replace."""
        with suppress(CallFailed):
            reply = self._model.read(response)
            if reply.stop_reason == "output_cap" and reply.usage and not self.fixed_output_cap:
                return 2 * reply.usage.output_tokens < (request.max_output_tokens or 0)
        return False

    def _next_id(self, request: Request) -> str:
        """A restart asks the same prompts in the same order, and so arrives at the same ids."""
        identity = json.dumps([self.spec, self.settings, request.digest()], sort_keys=True)
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        self._asked[digest] += 1
        return f"{digest}-{self._asked[digest]}"

    def _enqueue(self, request_id: str, request: Request) -> asyncio.Task[Results]:
        payload = self._model.payload(request)
        payload = {name: value for name, value in payload.items() if not name.startswith("stream")}
        line = self._service.line(request_id, payload) + b"\n"
        if len(line) > self._service.most_bytes:
            raise CallFailed("This one request is larger than a batch may be.")
        if self._draft is None or not self._fits(self._draft[0], line):
            draft = _Draft()
            self._draft = draft, self._spawn(self._hand_in(draft))
        draft, task = self._draft
        draft.lines.write(line)
        draft.requests.append(request_id)
        return task

    def _fits(self, draft: _Draft, line: bytes) -> bool:
        has_room = draft.lines.tell() + len(line) <= self._service.most_bytes
        return has_room and len(draft.requests) < self._service.most_requests

    def _spawn(self, work: Coroutine[Any, Any, Results]) -> asyncio.Task[Results]:
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]

    async def _hand_in(self, draft: _Draft) -> Results:
        with draft.lines:
            size = 0
            while size != len(draft.requests):
                size = len(draft.requests)
                await asyncio.sleep(_QUIET_SECONDS)
            if self._draft and self._draft[0] is draft:
                self._draft = None
            try:
                return await self._run(draft)
            except QueueFull:
                async with self._one_part:
                    return await self._run_in_parts(draft)

    async def _run(self, draft: _Draft) -> Results:
        async with self._one_upload:
            entry = await self._submit(draft)
        self._collecting[entry.batch_id] = collecting = self._spawn(self._collect(entry))
        return await collecting

    async def _run_in_parts(self, draft: _Draft) -> Results:
        """One part at a time with our other batches done, halved until the queue takes it."""
        results: Results = {}
        done, place, size = 0, 0, -(-len(draft.requests) // 2)
        while done < len(draft.requests):
            await asyncio.gather(*self._collecting.values(), return_exceptions=True)
            part = _Draft(requests=draft.requests[done : done + size])
            with part.lines:
                draft.lines.seek(place)
                part.lines.writelines(draft.lines.readline() for _ in part.requests)
                try:
                    results |= await self._run(part)
                except QueueFull:
                    if size == 1:
                        raise
                    size = -(-size // 2)
                else:
                    done, place = done + len(part.requests), draft.lines.tell()
        return results

    async def _submit(self, draft: _Draft) -> SubmittedBatch:
        draft.lines.seek(0)
        file_id = await self._service.upload(draft.lines)
        # Written first, so that a batch is found again even if its confirmation never arrives.
        entry = SubmittedBatch(requests=draft.requests, started=time.time(), file_id=file_id)
        self._journal.batches.append(entry)
        self._journal.save(self._file)
        try:
            entry.batch_id = await self._service.create(entry, draft.lines)
        except TransientError as error:
            if not await self._confirm_or_forget(entry):
                raise TransientError(str(error), retry_after=error.retry_after) from None
        self._journal.save(self._file)
        return entry

    async def _confirm_or_forget(self, entry: SubmittedBatch) -> bool:
        known = {each.batch_id for each in self._journal.batches}
        try:
            found = [each for each in await self._service.find(entry) if each not in known]
        except CallFailed as error:
            raise RunStopped(
                f"Cannot tell whether a batch was accepted: {error}\nThe same command checks again."
            ) from None
        if found:
            entry.batch_id = found[0]
        else:
            self._journal.batches.remove(entry)
        self._journal.save(self._file)
        return bool(found)

    async def _collect(self, entry: SubmittedBatch) -> Results:
        pause = _FIRST_POLL
        while True:
            try:
                with suppress(TransientError):
                    if (results := await self._service.results(entry.batch_id or "")) is not None:
                        entry.collected = True
                        self._journal.save(self._file)
                        return results
            except BatchRefused:
                self._journal.batches.remove(entry)
                self._journal.save(self._file)
                raise
            except (ProviderUnusable, CallFailed) as error:
                raise ProviderUnusable(
                    f"Cannot collect batch {entry.batch_id}: {error}\nIf it is gone for good, "
                    f"delete {self._file} to send its requests again."
                ) from None
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_POLL)
