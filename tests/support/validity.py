"""The providers' rules for a real history, written without the dialects."""

from tests.support.histories import blocks_of


def check_valid(items, shape):
    assert items, "no messages"
    {"openai": _chat, "anthropic": _anthropic, "responses": _responses}[shape](items)


def check_strictly(items, shape):
    """Also the rules that some servers waive, which a history built by the tests always keeps."""
    check_valid(items, shape)
    for place, (item, following) in enumerate(zip(items, [*items[1:], {}], strict=True)):
        if shape == "anthropic":
            assert item["role"] == ("user", "assistant")[place % 2], "roles must alternate"
        elif shape == "openai" and item["role"] != "tool":
            assert item["content"] or item.get("tool_calls"), "an empty message"
        elif item.get("type") == "reasoning":
            is_call = following.get("type") == "function_call"
            assert is_call or following.get("role") == "assistant", "reasoning without its item"
    answered = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    assert len(answered) == len(set(answered)), "a call with two outputs"


def _chat(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a result without its call"
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a call without its result"
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
    assert not waiting, "a call without its result"


def _anthropic(messages):
    roles = [message["role"] for message in messages]
    opens_with_summary = [b["type"] for b in blocks_of(messages[0])][:1] == ["compaction"]
    assert roles[0] == "user" or opens_with_summary, "the first message must be the user's"
    waiting, hosted = set(), set()
    for place, message in enumerate(messages):
        blocks = blocks_of(message)
        assert message["content"], "an empty message"
        assert all(b["text"].strip() for b in blocks if b["type"] == "text"), "an empty text block"
        if roles[place] == "system":
            assert roles[place - 1] != "assistant", "a system message must follow the user's"
            assert roles[place + 1 :][:1] != ["user"], "a system message must end the user's turn"
        if roles[place] == "user":
            answered = [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]
            assert sorted(answered) == sorted(waiting), "calls and results differ"
            assert all(b["type"] == "tool_result" for b in blocks[: len(answered)]), "text is first"
            waiting = set()
        waiting |= {b["id"] for b in blocks if b["type"] == "tool_use"}
        hosted |= {b["id"] for b in blocks if b["type"] in ("server_tool_use", "mcp_tool_use")}
        ended = {b["tool_use_id"] for b in blocks if b["type"].endswith("_tool_result")}
        assert ended <= hosted, "a hosted tool's result without its call"
    assert not waiting, "a call without its result"


def _responses(items):
    called, waiting = set(), set()
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        kind = item.get("type", "message")
        if kind.endswith("_call"):
            called.add(item.get("call_id"))
            waiting |= {item["call_id"]} if kind in ("function_call", "custom_tool_call") else set()
        elif kind.endswith("_output"):
            assert item.get("call_id") in called, "an output without its call"
            waiting.discard(item.get("call_id"))
        elif kind == "reasoning":
            assert following.get("role", "assistant") == "assistant", "reasoning without its item"
    assert not waiting, "a call without its output"
