"""The manager as LangChain middleware: `create_agent(model, tools, middleware=[Middleware()])`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from unrot.conversation.callbacks import Steps, run_steps, run_steps_async
from unrot.conversation.loop import ToolLoop
from unrot.conversation.manager import Manager
from unrot.conversation.prepared import Prepared
from unrot.conversation.request import RequestOptions
from unrot.core.errors import InputError, missing_extra
from unrot.dialects.wire import Json

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import (
        AIMessage,
        BaseMessage,
        convert_to_messages,
        message_to_dict,
        messages_from_dict,
    )
    from langchain_core.utils.function_calling import convert_to_openai_tool

    from unrot.dialects.langchain import answered_calls, as_chat, with_edits
except ImportError as error:
    raise missing_extra("The LangChain middleware", "langchain") from error

__all__ = ["Middleware"]


class Middleware(AgentMiddleware):
    """Edits what the model is sent, and leaves the agent's state whole.

    Give a Manager, or the options of one. With no limit, the window in the model's profile is used.
    """

    def __init__(
        self,
        manager: Manager | None = None,
        *,
        on_request: Callable[[Prepared], object] | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if manager is not None and options:
            raise InputError("Give Middleware a Manager or the options of one, not both.")
        if options.keys() & {"budget", "effective_length", "window"}:
            manager = Manager(**options)
        self._manager, self._options, self._on_request = manager, options, on_request
        self._by_window: dict[int | None, Manager] = {}

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        turn = _Turn(request)
        return run_steps(self._answer(request, turn, lambda sent: handler(turn.edited(sent))))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        turn = _Turn(request)

        async def ask(prepared: Prepared) -> ModelResponse:
            return await handler(turn.edited(prepared))

        return await run_steps_async(self._answer(request, turn, ask))

    def _answer(
        self, request: ModelRequest, turn: _Turn, ask: Callable[[Prepared], Any]
    ) -> Steps[ModelResponse]:
        loop = ToolLoop(self._on_request or (lambda _: None))
        yield from loop.begin(self._manager_for(request).preparing(turn.messages, turn.call))
        response: ModelResponse = yield from loop.run(ask, lambda said: _reply(said, loop.prepared))
        return response

    def _manager_for(self, request: ModelRequest) -> Manager:
        if self._manager is not None:
            return self._manager
        window = (request.model.profile or {}).get("max_input_tokens")
        if window not in self._by_window:
            self._by_window[window] = Manager(window=window, **self._options)
        return self._by_window[window]


class _Turn:
    """One model call, as the manager reads it and back again."""

    def __init__(self, request: ModelRequest) -> None:
        self._request, model = request, request.model
        given, answered = request.messages, answered_calls(request.messages)
        self.messages = [
            {**as_chat(message, answered), "place": place} for place, message in enumerate(given)
        ]
        schemas = [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]
        self._tools = {id(s): tool for s, tool in zip(schemas, request.tools, strict=True)}
        name = getattr(model, "model_name", None) or getattr(model, "model", None)
        room = request.model_settings.get("max_tokens") or getattr(model, "max_tokens", None)
        self.call = RequestOptions(
            system=request.system_message and request.system_message.content,
            tools=schemas,
            max_output_tokens=room if isinstance(room, int) else None,
            model=name if isinstance(name, str) else None,
            shape="openai",
            conversation=request.messages[0].id if request.messages else None,
        )

    def edited(self, prepared: Prepared) -> ModelRequest:
        messages: list[Any] = [self._restored(message) for message in prepared.messages]
        tools = [self._tools.get(id(schema), schema) for schema in prepared.tools or ()]
        return self._request.override(messages=messages, tools=tools)

    def _restored(self, shown: Json) -> BaseMessage:
        source: BaseMessage
        if "place" in shown:
            source = self._request.messages[shown["place"]]
            if shown is self.messages[shown["place"]]:
                return source
        elif "source" in shown:
            [source] = messages_from_dict([shown["source"]])
        else:
            return convert_to_messages([shown])[0]
        return with_edits(source, shown)


def _reply(response: ModelResponse, prepared: Prepared) -> list[Json]:
    """In full, since an exchange with the manager's tools is not kept in the agent's state."""
    said = [message for message in response.result if isinstance(message, AIMessage)]
    if not any(prepared.owns(call["name"]) for m in said for call in m.tool_calls):
        return [as_chat(message, set()) for message in said]
    return [{**as_chat(message, set()), "source": message_to_dict(message)} for message in said]
