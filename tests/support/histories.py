"""Builds histories in each provider's shape.

Nothing here uses the manager's own reading of messages.
"""

import hashlib
import json

from unrot.core.tokens import OFFLINE

SHAPES = ("openai", "anthropic", "responses")
THINKING = ("thinking", "redacted_thinking")
_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
_WORDS = (
    "pump valve ledger orchard gasket invoice harbour signal timber copper relay meadow".split()
)


def prose(sentences, seed=0):
    """About eleven tokens a sentence."""
    return " ".join(
        f"The {_WORDS[(seed + n) % 12]} near the {_WORDS[(seed * 5 + n * 7) % 12]} was checked "
        f"on day {(seed * 31 + n) % 997}."
        for n in range(sentences)
    )


def tool(name, shape="openai", description="Reads a file."):
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    if shape == "anthropic":
        return {"name": name, "description": description, "input_schema": schema}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", **(function if shape == "responses" else {"function": function})}


def tool_names(tools):
    return [schema.get("function", schema)["name"] for schema in tools]


def content(shape, text, image=False):
    if not image:
        return text
    url = f"data:image/png;base64,{_PIXEL}"
    if shape == "responses":
        return [{"type": "input_text", "text": text}, {"type": "input_image", "image_url": url}]
    source = {"type": "base64", "media_type": "image/png", "data": _PIXEL}
    picture = {"type": "image", "source": source}
    if shape == "openai":
        picture = {"type": "image_url", "image_url": {"url": url}}
    return [{"type": "text", "text": text}, picture]


def user(text):
    return {"role": "user", "content": text}


def assistant(shape, text="", calls=(), thinking=None):
    """A reply as a list of messages. `calls` are (id, name, arguments)."""
    if shape == "anthropic":
        blocks = [{"type": "thinking", "thinking": thinking, "signature": "sig"}] * bool(thinking)
        blocks += [{"type": "text", "text": text}] * bool(text)
        blocks += [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]
        return [{"role": "assistant", "content": blocks}]
    named = [(i, {"name": n, "arguments": json.dumps(a)}) for i, n, a in calls]
    if shape == "responses":
        reasoning = {"type": "reasoning", "summary": [], "encrypted_content": thinking}
        items = [reasoning] * bool(thinking) + [{"role": "assistant", "content": text}] * bool(text)
        return items + [{"type": "function_call", "call_id": i, **call} for i, call in named]
    listed = [{"id": i, "type": "function", "function": call} for i, call in named]
    return [
        {"role": "assistant", "content": text or None, **({"tool_calls": listed} if calls else {})}
    ]


def results(shape, outputs):
    pairs = outputs.items()
    if shape == "anthropic":
        return [user([{"type": "tool_result", "tool_use_id": i, "content": c} for i, c in pairs])]
    if shape == "responses":
        return [{"type": "function_call_output", "call_id": i, "output": c} for i, c in pairs]
    return [{"role": "tool", "tool_call_id": i, "content": c} for i, c in pairs]


def step(number, output, shape="openai", name="read", thinking=None, path=None):
    """One call and its result."""
    call = (f"call_{number}", name, {"path": path or f"file{number}.txt"})
    return assistant(shape, "", [call], thinking) + results(shape, {call[0]: output})


def blocks_of(message):
    found = message.get("content")
    return found if isinstance(found, list) else []


def strings(value):
    """Every string that a model would read."""
    if isinstance(value, dict):
        for key in ("content", "text", "thinking", "output", "tool_calls", "function"):
            yield from strings(value.get(key))
        yield from strings([value.get("name"), value.get("arguments")])
        if "input" in value:
            yield json.dumps(value["input"], ensure_ascii=False)
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def text_of(messages):
    return "\n".join(strings(messages))


def tokens_in(messages, tools=None, system=None):
    texts = [*strings(messages), *strings(system)]
    texts += [json.dumps(schema, ensure_ascii=False) for schema in tools or ()]
    return sum(OFFLINE.count_each(texts)) + 3 * len(messages)


def signature(tools, before):
    """As newer Claude models sign a thinking block: bound to everything before it."""
    return hashlib.sha256(json.dumps([tools, before], sort_keys=True).encode()).hexdigest()


def check_signatures(messages, tools):
    for number, message in enumerate(messages):
        for block in blocks_of(message):
            if block["type"] in THINKING:
                expected = signature(tools, messages[:number])
                assert block["signature"] == expected, "bound to a different conversation"
