"""What a caller passes to the manager with each request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, TypedDict, get_args

from unrot.conversation.archive import Owner
from unrot.conversation.callbacks import Callback
from unrot.conversation.refs import ref_of
from unrot.conversation.request_info import RequestInfo, read_system, thinking_rule
from unrot.conversation.settings import ManagerSettings
from unrot.conversation.tools import Toolset
from unrot.core.errors import InputError
from unrot.core.request import Tool
from unrot.dialects import Shape
from unrot.dialects.messages import is_system_prompt
from unrot.dialects.responses import declares_tools


class RequestOptions(TypedDict, total=False):
    """The rest of a request. The system prompt is counted and never changed."""

    system: Any
    tools: Iterable[Any] | None
    max_output_tokens: int | None
    model: str | None  # decides what happens to thinking blocks
    shape: Shape | None  # of our own tools and messages; by default that of the caller's tools
    offer_tools: bool  # False leaves our own tools out of this request
    new_task: bool  # the last message starts a new task, so restart from the notes
    conversation: str | None  # its id; by default, the system prompt tells conversations apart
    caller: str | None  # who is asking, such as a tenant. Callers share nothing


@dataclass(frozen=True, slots=True)
class ManagedRequest:
    head: list[Any]  # the system messages that open the history
    history: list[Any]  # the rest
    system: list[Any]  # the messages that a sub-agent starts with
    system_texts: list[str]
    info: RequestInfo
    owner: Owner
    identity: str  # the conversation's id, or else its system prompt, as a hash
    has_tools: bool
    new_task: bool
    dry: bool = False


def read_request(
    messages: Iterable[Any],
    options: RequestOptions,
    settings: ManagerSettings,
    permanent_tools: tuple[Tool, ...],
    summarizer: Callback | None,
) -> ManagedRequest:
    if unknown := options.keys() - (known := RequestOptions.__annotations__).keys():
        raise InputError(f"Unknown {min(unknown)!r}. Pass {', '.join(known)}.")
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
        raise InputError('messages is a list, such as [{"role": "user", "content": "Hi"}].')
    if options.get("shape") not in (None, *get_args(Shape)):
        raise InputError(f"shape is one of {', '.join(get_args(Shape))}.")
    history = list(messages)
    head = list(takewhile(is_system_prompt, history))
    # The SDKs' markers for an argument that was not given are false, like None.
    given = [options["system"]] if options.get("system") else []
    systems = [read_system(text) for text in (*given, *(m["content"] for m in head))]
    texts = [text for text, _ in systems]
    toolset = Toolset(list(options.get("tools") or ()), options.get("shape"))
    is_anthropic = toolset.shape == "anthropic"
    is_responses = options.get("shape") == "responses"
    has_tools = bool(toolset.schemas) or (is_responses and declares_tools(history))
    offers_tools = settings.offer_tools and options.get("offer_tools", True)
    info = RequestInfo(
        settings,
        *settings.limit(options.get("max_output_tokens") or 0),
        system_tokens=sum(tokens for _, tokens in systems),
        tools=toolset,
        permanent_tools=permanent_tools,
        thinking=thinking_rule(settings, options.get("model")),
        summarizer=summarizer,
        offers_tools=offers_tools and has_tools,
        system_may_lead=bool(head) or not is_anthropic,
    )
    # Anthropic takes no system message first, so its callers give a sub-agent `system` themselves.
    apart = [] if is_anthropic else [{"role": "system", "content": text} for text in given]
    return ManagedRequest(
        head=head,
        history=history[len(head) :],
        system=apart + head,
        system_texts=texts,
        info=info,
        owner=Owner.of(options.get("caller"), options.get("conversation")),
        identity=ref_of(options.get("conversation") or texts),
        has_tools=has_tools or options.get("tools") == [],
        new_task=bool(options.get("new_task")),
    )
