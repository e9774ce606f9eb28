"""The real SDKs' clients at a mock server, with one way to call all three APIs."""

from dataclasses import dataclass
from functools import reduce

import anthropic
import openai

QUESTION = "What opens locker L7?"
EVIDENCE = "Locker L7 opens with 70259."
DOCUMENTS = [
    *(f"Note {n}: the garden committee met, and talked about bulbs and hedges." for n in range(60)),
    EVIDENCE,
    *(f"Memo {n}: the canteen serves soup on weekdays, and bread all day." for n in range(60)),
]


@dataclass(frozen=True)
class Api:
    name: str  # as in a model's spec
    route: str
    turns: str = "messages"

    def client(self, server, is_async=False):
        options = {"api_key": "dummy-key", "max_retries": 0}
        if self.name == "anthropic":
            kind = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
            return kind(base_url=server.url, **options)
        kind = openai.AsyncOpenAI if is_async else openai.OpenAI
        return kind(base_url=server.openai_url, **options)

    def resource(self, client):
        return reduce(getattr, self.route.split("."), client)

    def arguments(self, turns=QUESTION, **others):
        turns = [user(turns)] if isinstance(turns, str) else turns
        cap = {"max_tokens": 100} if self.name == "anthropic" else {}
        return {"model": "mock", self.turns: turns, **cap, **others}

    def create(self, client, turns=QUESTION, **others):
        return self.resource(client).create(**self.arguments(turns, **others))

    def text(self, response):
        if self.name == "openai":
            return response.choices[0].message.content
        return response.content[0].text if self.name == "anthropic" else response.output_text

    def tool(self, name):
        schema = {"type": "object", "properties": {}}
        if self.name == "anthropic":
            return {"name": name, "input_schema": schema}
        declared = {"name": name, "parameters": schema}
        return {"type": "function"} | ({"function": declared} if self is CHAT else declared)

    def tool_turns(self, call_id, result):
        if self is CHAT:
            function = {"name": "read", "arguments": "{}"}
            call = {"id": call_id, "type": "function", "function": function}
            return [
                {"role": "assistant", "content": None, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call_id, "content": result},
            ]
        if self is RESPONSES:
            return [
                {"type": "function_call", "call_id": call_id, "name": "read", "arguments": "{}"},
                {"type": "function_call_output", "call_id": call_id, "output": result},
            ]
        call = {"type": "tool_use", "id": call_id, "name": "read", "input": {}}
        return [
            {"role": "assistant", "content": [call]},
            user([{"type": "tool_result", "tool_use_id": call_id, "content": result}]),
        ]


CHAT = Api("openai", "chat.completions")
RESPONSES = Api("openai-responses", "responses", "input")
MESSAGES = Api("anthropic", "messages")
APIS = [CHAT, RESPONSES, MESSAGES]


def user(content):
    return {"role": "user", "content": content}
