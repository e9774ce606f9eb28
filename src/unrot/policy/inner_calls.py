"""The user's own client as the model for a strategy's inner calls, such as summaries."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from unrot.core.errors import ContextOverflow
from unrot.core.overflow import OVERFLOW
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.policy.dialects import Arguments, Dialect

# Who is asking, where, and how the model is set. Not what the answer should look like.
_INHERITED = (
    "model", "temperature", "top_p", "seed", "reasoning", "reasoning_effort", "store", "user",
    "safety_identifier", "metadata", "service_tier", "inference_geo", "workspace_id", "betas",
    "extra_headers", "extra_query", "extra_body", "timeout",
)  # fmt: skip
_DEFAULT_CAP = 2_048
_SMALLEST_CAP = 16  # the Responses API refuses less
_REASONING_ROOM = 6_000


@dataclass
class ClientModel:
    create: Callable[..., Any]
    is_async: bool
    dialect: Dialect
    arguments: Arguments  # of the user's call

    def __post_init__(self) -> None:
        # Some compatible servers ignore the newer name, while those that need it say so.
        named = [name for name in self.dialect.caps if self.arguments.get(name)]
        self._cap_name = (named or self.dialect.caps)[-1]

    async def __call__(self, request: Request) -> Reply:
        cap = max(request.max_output_tokens or _DEFAULT_CAP, _SMALLEST_CAP)
        reply = await self._ask(request, cap)
        if reply.stop_reason == "output_cap" and not reply.text.strip():  # it was still thinking
            return await self._ask(request, cap + _REASONING_ROOM)
        return reply

    async def _ask(self, request: Request, cap: int) -> Reply:
        cap_name, newer = self._cap_name, self.dialect.caps[0]
        inherited = {name: self.arguments[name] for name in _INHERITED if name in self.arguments}
        arguments = self.dialect.write(inherited | {cap_name: cap}, list(request.render()))
        try:
            return self.dialect.reply(await call_sdk(self.create, self.is_async, arguments))
        except Exception as error:
            status = getattr(error, "status_code", None)
            if status == 413 or (status == 400 and OVERFLOW.search(str(error))):
                raise ContextOverflow(f"A {request.purpose} call did not fit the model.") from error
            if status != 400 or cap_name == newer or newer not in str(error):
                raise
        self._cap_name = newer
        return await self._ask(request, cap)


async def call_sdk(method: Callable[..., Any], is_async: bool, arguments: Arguments) -> Any:
    return await (method(**arguments) if is_async else asyncio.to_thread(method, **arguments))
