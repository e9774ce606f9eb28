"""The middleware inside LangChain's own agent loop, with a scripted chat model."""

import asyncio
import json
from itertools import pairwise

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver

from tests.support import histories as h
from tests.support.validity import check_strictly
from unrot import InputError
from unrot.conversation import Manager, Stalled
from unrot.conversation.langchain import Middleware

FACT = "The boathouse code is 7391204."
TASK = {"messages": [("user", "Find the boathouse code. <pin>Use metric units.</pin>")]}


@tool
def read(number: int) -> str:
    """Reads a file."""
    return h.prose(25, number) + f" {FACT}" * (number == 0)


class Scripted(BaseChatModel):
    """Gives its replies in turn. A reply may be a function of the messages."""

    replies: list
    model: str = "scripted"
    seen: list = []  # noqa: RUF012 (pydantic copies it)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **_):
        reply = self.replies[len(self.seen)]
        self.seen.append((messages, tools))
        reply = reply(messages) if callable(reply) else reply
        return ChatResult(generations=[ChatGeneration(message=reply)])


def call(name, content="", **args):
    return AIMessage(content, tool_calls=[{"id": f"{name}{args}", "name": name, "args": args}])


def reads(count):
    return [call("read", number=number) for number in range(count)]


def quote(messages):
    return AIMessage(messages[-1].content)


@pytest.mark.parametrize("is_async", [False, True])
def test_an_agent_stays_in_budget_searches_its_archive_and_keeps_its_whole_state(is_async):
    model = Scripted(replies=[*reads(20), call("archive_search", query="boathouse code"), quote])
    prepared = []
    middleware = Middleware(budget=1500, on_request=prepared.append)
    agent = create_agent(model, [read], system_prompt="Be exact.", middleware=[middleware])
    state = asyncio.run(agent.ainvoke(TASK)) if is_async else agent.invoke(TASK)

    assert FACT in state["messages"][-1].content
    results = [m.content for m in state["messages"] if isinstance(m, ToolMessage)]
    assert results == [read.func(number) for number in range(20)]
    sent = [(convert_to_openai_messages(messages), tools) for messages, tools in model.seen]
    for messages, tools in sent:
        check_strictly(messages, "openai")
        assert h.tokens_in(messages, tools) <= 1500
        assert messages[0] == {"role": "system", "content": "Be exact."}
        assert "Use metric units." in h.text_of(messages)
    assert FACT not in h.text_of(sent[20][0])
    for ((last, _), (now, _)), request in zip(pairwise(sent), prepared[1:], strict=True):
        assert (now[: len(last)] == last) == (not request.events)


def test_threads_keep_their_own_exchanges_from_turn_to_turn():
    replies = [call("delegate_task", task="Look it up."), *(AIMessage("Done.") for _ in range(3))]
    model = Scripted(replies=replies)
    middleware = Middleware(Manager(budget="8k", subagent=lambda messages: FACT))
    agent = create_agent(model, [read], middleware=[middleware], checkpointer=InMemorySaver())
    for thread in ("first", "second", "first"):
        agent.invoke(TASK, {"configurable": {"thread_id": thread}})
    knows = [any(m.content == FACT for m in messages) for messages, _ in model.seen]
    assert knows == [False, True, False, True]


def test_a_tool_that_was_found_is_run_by_the_agent():
    @tool
    def forecast(city: str) -> str:
        """Gives the weather."""
        return f"Rain in {city}."

    replies = [call("find_tools", query="weather"), call("forecast", city="Oslo"), quote]
    model = Scripted(replies=replies)
    agent = create_agent(model, [read, forecast], middleware=[Middleware(budget="8k", max_tools=1)])
    assert agent.invoke(TASK)["messages"][-1].content == "Rain in Oslo."
    assert ["forecast" in h.tool_names(tools) for _, tools in model.seen] == [False, True, True]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": "Hm.", "signature": "sealed"},
        {"type": "reasoning", "reasoning": "Hm.", "extras": {"signature": "sealed"}},
    ],
)
@pytest.mark.parametrize(("name", "kept"), [("claude-opus-4-5", True), ("claude-fable-5-1", False)])
def test_signed_blocks_follow_the_models_rule(block, name, kept):
    def use(number):
        return {
            "type": "tool_use",
            "id": f"read{ {'number': number} }",
            "name": "read",
            "input": {},
        }

    replies = [call("read", [block, use(number)], number=number) for number in range(6)]
    model, prepared = Scripted(replies=[*replies, AIMessage("Done.")], model=name), []
    middleware = Middleware(budget=1500, on_request=prepared.append)
    create_agent(model, [read], middleware=[middleware]).invoke(TASK)
    edited = next(number for number, request in enumerate(prepared) if request.events)
    latest = model.seen[edited][0][-2]
    assert latest.content == [block] * kept + [use(edited - 1)]
    assert latest.tool_calls == replies[edited - 1].tool_calls


def test_images_reach_the_model_unchanged():
    question = HumanMessage(h.content("openai", "What is this?", image=True))
    model = Scripted(replies=[*reads(7), AIMessage("A dot.")])
    agent = create_agent(
        model, [read], middleware=[Middleware(budget=3500, target=0.9, keep_results=0)]
    )
    agent.invoke({"messages": [question]})
    messages, _ = model.seen[-1]
    assert "Cleared" in json.dumps([message.content for message in messages])
    assert messages[0].content == question.content


def test_the_limit_comes_from_the_models_profile_or_is_asked_for():
    model = Scripted(replies=[AIMessage("Hi")], profile={"max_input_tokens": 10_000})
    prepared = []
    create_agent(model, middleware=[Middleware(on_request=prepared.append)]).invoke(TASK)
    assert prepared[0].health.limit == 6000
    with pytest.raises(InputError, match="needs a limit"):
        create_agent(Scripted(replies=[]), middleware=[Middleware()]).invoke(TASK)
    with pytest.raises(InputError, match="not both"):
        Middleware(Manager(budget=1000), cap=500)


def test_a_model_that_only_looks_things_up_is_stopped():
    model = Scripted(replies=[call("write_notes", notes=f"Note {n}") for n in range(30)])
    agent = create_agent(model, [read], middleware=[Middleware(budget="8k", notes="notes.md")])
    with pytest.raises(Stalled, match="more than 24 times"):
        agent.invoke(TASK)
    assert len(model.seen) == 25
