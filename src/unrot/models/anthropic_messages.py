"""`anthropic:`, the Messages API."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from unrot.core.reply import Reply, StopReason, Usage
from unrot.core.request import Message, Request, ToolCall
from unrot.models.caching import with_breakpoints
from unrot.models.discovery import Server, identify
from unrot.models.endpoint import Endpoint
from unrot.models.openai_chat import content_text, declaration
from unrot.models.prices import seller_at
from unrot.models.sdk import SdkModel
from unrot.models.wire import (
    Json,
    arguments_object,
    arguments_text,
    broken_reply,
    count_at,
    dig,
    object_at,
    objects_at,
    text_at,
)

_DEFAULT_CAP = 4_096  # the API requires one
_LARGEST_UNSTREAMED_CAP = 21_333  # as in the SDK: longer replies outlast an idle connection
_DISCOVERY_VERSION = "2026-10-21"  # the SDK's, which a dry run does not import
_MAY_THINK_UNASKED = re.compile(r"claude-(?:fable|mythos|[a-z]+-[5-9])")
_STOPS: dict[str, StopReason] = {
    "max_tokens": "output_cap",
    "model_context_window_exceeded": "output_cap",
    "refusal": "refusal",
}
_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
_BROKEN_OFF = ("pause_turn", "server_timeout", "compaction", "schema_enforcement_failed")


class AnthropicMessages(SdkModel):
    default_url = "https://api.anthropic.com"
    url_variables = ("ANTHROPIC_BASE_URL",)
    key_variables: tuple[str, ...] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    seller = "anthropic"
    cap_names = ("max_tokens",)
    route = "/v1/messages"

    def locate(self, address: str, source: str) -> Endpoint:
        endpoint = Endpoint.parse(address, source)
        return replace(endpoint, url=endpoint.root)  # the route brings its own /v1

    def reasons(self) -> bool:
        if mode := dig(self.params.given, "thinking", "type"):
            return bool(mode != "disabled")
        return bool(_MAY_THINK_UNASKED.search(self.name))

    def payload(self, request: Request) -> Json:
        messages = request.render()
        thinking = count_at(self.params.given, "thinking", "budget_tokens")
        cap = request.max_output_tokens or _DEFAULT_CAP
        cap += thinking if cap <= thinking else 0  # the API refuses a cap within that budget
        turns = _turns(messages)
        if self.caches and not self.engine:
            turns = with_breakpoints(turns, request, "text", _BREAKPOINT)
        ours = {
            "model": self.name,
            "system": "\n\n".join([m.content for m in messages if m.role == "system"]) or None,
            "messages": turns,
            "tools": [declaration(tool, "input_schema") for tool in request.tools] or None,
            "max_tokens": cap,
            # Anthropic's own API refuses it, while self-hosted servers sample without it.
            "temperature": 0 if self.engine else None,
            "stream": (self.params.cap or cap) > _LARGEST_UNSTREAMED_CAP or None,
        }
        return self.params.apply(ours)

    def parse(self, body: Json) -> Reply:
        stop = text_at(body, "stop_reason")
        if "content" not in body:
            raise broken_reply("the reply holds no message")
        if stop in _BROKEN_OFF:
            raise broken_reply(f"the reply broke off: {stop}")
        calls = tuple(
            ToolCall(
                text_at(block, "id"), text_at(block, "name"), arguments_text(block.get("input"))
            )
            for block in objects_at(body, "content")
            if block.get("type") == "tool_use"
        )
        return Reply(
            text=content_text(body["content"]),
            tool_calls=calls,
            usage=_usage(object_at(body, "usage")),
            stop_reason=_STOPS.get(stop, "tool_calls" if calls else "stop"),
            served_by=text_at(body, "model") or None,
        )

    def join_stream(self, events: list[Json]) -> Json:
        body: Json = {}
        usage: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            kind, index = event.get("type"), count_at(event, "index")
            if kind == "message_start":
                body |= object_at(event, "message")
                usage |= object_at(body, "usage")
            elif kind == "content_block_start":
                blocks[index] = object_at(event, "content_block")
            elif kind == "content_block_delta":
                block = blocks.setdefault(index, {"type": "text"})
                block["text"] = text_at(block, "text") + text_at(event, "delta", "text")
                if arguments := text_at(event, "delta", "partial_json"):
                    block["input"] = text_at(block, "input") + arguments
            elif kind == "message_delta":
                body |= object_at(event, "delta")
                usage |= {name: n for name, n in object_at(event, "usage").items() if n}
        if not body.get("stop_reason") and events[-1].get("type") != "message_stop":
            raise broken_reply("the stream ended before the reply did")
        return body | {"content": list(blocks.values()), "usage": usage}

    def import_sdk(self) -> tuple[type[Any], type[Any]]:
        import anthropic

        return anthropic.AsyncAnthropic, anthropic.APIStatusError

    @property
    def auth_headers(self) -> dict[str, str]:
        # Compatible servers may know only the header of the API's earlier versions.
        older = {"X-Api-Key": self.key} if self.key and not self.is_official else {}
        return super().auth_headers | older

    async def discover(self) -> Server:
        models = f"{self.endpoint.url}/v1/models"
        hosted = seller_at(self.endpoint.url)
        if hosted and not self.key:
            return Server()
        version = {"anthropic-version": _DISCOVERY_VERSION}
        model = await self.fetch(f"{models}/{quote(self.name, safe='')}", headers=version)
        if (window := count_at(model, "max_input_tokens")) or hosted:
            return Server(window=window)
        return await identify(self.fetch, self.endpoint, self.name, models)


def _turns(messages: tuple[Message, ...]) -> list[Json]:
    """Neighbours of one role share a turn, so that parallel tool results arrive together."""
    turns: list[Json] = []
    for message in messages:
        blocks = _blocks(message)
        role = "assistant" if message.role == "assistant" else "user"
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    for turn in turns:
        turn["content"].sort(key=lambda block: block["type"] != "tool_result")
        if [block["type"] for block in turn["content"]] == ["text"]:
            turn["content"] = turn["content"][0]["text"]
    return turns


def _blocks(message: Message) -> list[Json]:
    if message.role == "system":
        return []
    if message.role == "tool":
        result = {"tool_use_id": message.tool_call_id, "content": message.content}
        return [{"type": "tool_result", **result}]
    blank = not message.content or message.content.isspace()  # the API refuses such a block
    blocks: list[Json] = [] if blank else [{"type": "text", "text": message.content}]
    return blocks + [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": arguments_object(c.arguments)}
        for c in message.tool_calls
    ]


def _usage(usage: Json) -> Usage | None:
    if not usage:
        return None
    read = count_at(usage, "cache_read_input_tokens")
    written = count_at(usage, "cache_creation_input_tokens")
    return Usage(
        input_tokens=count_at(usage, "input_tokens") + read + written,
        output_tokens=count_at(usage, "output_tokens"),
        cached_input_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=count_at(usage, "output_tokens_details", "thinking_tokens"),
    )
