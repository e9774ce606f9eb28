"""The user's own client as the model for a strategy's inner calls, such as summaries."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from unrot.core.errors import ContextOverflow, TransientError
from unrot.core.overflow import OVERFLOW
from unrot.core.reasoning import visible_text
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.dialects import Dialect
from unrot.dialects.wire import Json

Send = Callable[[Json], Awaitable[Json]]  # a request's body to its reply's

# An inner call copies the caller's identity and model settings, but not its tools or output format.
_INHERITED = (
    "model", "temperature", "top_p", "seed", "reasoning", "reasoning_effort", "store", "user",
    "safety_identifier", "metadata", "service_tier", "inference_geo", "workspace_id", "betas",
    "extra_headers", "extra_query", "extra_body", "timeout", "provider", "chat_template_kwargs",
)  # fmt: skip
_DEFAULT_CAP = 2_048
_SMALLEST_CAP = 16  # the Responses API refuses less
_REASONING_ROOM = 6_000


@dataclass
class ClientModel:
    send: Send
    dialect: Dialect
    arguments: Json  # of the user's call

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
        arguments = self.dialect.with_items(inherited | {cap_name: cap}, list(request.render()))
        try:
            return read_reply(self.dialect, await self.send(arguments))
        except Exception as error:
            status = getattr(error, "status_code", None)
            if status == 413 or (status == 400 and OVERFLOW.search(str(error))):
                raise ContextOverflow(f"A {request.purpose} call did not fit the model.") from error
            if status != 400 or cap_name == newer or newer not in str(error):
                raise
        self._cap_name = newer
        return await self._ask(request, cap)


def read_reply(dialect: Dialect, body: Json) -> Reply:
    """As a measurement reads it. A reply that broke off counts as empty."""
    try:
        reply = dialect.reply(body)
    except TransientError:
        return Reply()
    return replace(reply, text=visible_text(reply.text))


async def no_reply(request: Request) -> Reply:
    """For a dry run. A strategy then does what it does when an inner call fails."""
    return Reply()
