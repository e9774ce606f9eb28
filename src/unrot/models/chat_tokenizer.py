"""Turns a request into the very tokens that a Hugging Face model reads."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from unrot.core.errors import InputError, ProviderUnusable, missing_extra
from unrot.core.request import Message, Request
from unrot.core.tokens import Tokenizer
from unrot.encoders.hub import fetch, fetch_optional, folder_of, read_json, revision

if TYPE_CHECKING:
    from jinja2 import Template

_SURROGATE = re.compile("[\ud800-\udfff]")
# Some templates print today's date, which would change the prompt from one day to the next.
_TODAY = date(2025, 1, 1)


@dataclass(frozen=True, slots=True)
class Encoded:
    ids: list[int]
    text: str
    offsets: list[tuple[int, int]]  # each token's characters in `text`


class ChatTokenizer(Tokenizer):
    """Applies the chat template. For a sequence classifier, counts only the text that it reads.

    A special token's string in a user's text stays text. To tell the two apart, those that the
    template writes get a mark that no text can hold, and only marked ones become special tokens.
    """

    def __init__(self, repo: str) -> None:
        self.name = f"hf:{repo}"
        self.repo = repo
        self.config = read_json(fetch(repo, "config.json"))
        kinds = self.config.get("architectures") or []
        self.classifies = any(kind.endswith("ForSequenceClassification") for kind in kinds)
        self._mark = secrets.token_hex(12)
        self._tokenizer = _load(repo)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        self._special = self._add_marked_tokens()
        names = [self._tokenizer.id_to_token(token) for token in self._special.values()]
        choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        self._special_text = re.compile(f"({self._mark})?({choices})")

    def count_each(self, texts: Sequence[str]) -> list[int]:
        encodings = self._tokenizer.encode_batch_fast(
            [_encodable(text) for text in texts], add_special_tokens=False
        )
        return [len(encoding) for encoding in encodings]

    def count_request(self, request: Request) -> int:
        text = self._render(request)
        return len(self._tokenizer.encode_batch_fast([text], add_special_tokens=self.classifies)[0])

    def encode(self, request: Request) -> Encoded:
        text = self._render(request)
        encoding = self._tokenizer.encode(text, add_special_tokens=self.classifies)
        ids = [self._special.get(token, token) for token in encoding.ids]
        return Encoded(ids, text, encoding.offsets)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True))

    @cached_property
    def settings(self) -> dict[str, Any]:
        return read_json(fetch(self.repo, "tokenizer_config.json"))

    def stop_tokens(self) -> set[int]:
        generation = fetch_optional(self.repo, "generation_config.json")
        stops = {self._tokenizer.token_to_id(self._named_tokens.get("eos_token", ""))}
        for config in (self.config, read_json(generation) if generation else {}):
            listed = config.get("eos_token_id")
            stops.update(listed if isinstance(listed, list) else [listed])
        return stops - {None}

    def _add_marked_tokens(self) -> dict[int, int]:
        from tokenizers import AddedToken

        special = {}
        for token_id, token in self._tokenizer.get_added_tokens_decoder().items():
            if token.special:
                marked = self._mark + token.content
                strips = {"lstrip": token.lstrip, "rstrip": token.rstrip}
                self._tokenizer.add_tokens([AddedToken(marked, normalized=False, **strips)])
                special[self._tokenizer.token_to_id(marked)] = token_id
        return special

    def _swap_marks(self, text: str) -> str:
        return self._special_text.sub(lambda m: m[2] if m[1] else self._mark + m[2], text)

    def _render(self, request: Request) -> str:
        if self.classifies:
            return _encodable(request.context() if request.documents else request.query)
        from jinja2 import TemplateError

        messages = [self._message(message) for message in request.render()]
        try:
            chat = self._template.render(
                messages=messages, add_generation_prompt=True, **self._named_tokens
            )
        except TemplateError as error:
            raise ProviderUnusable(f"The chat template of {self.repo} failed: {error}") from None
        # A space belongs to the next token. Left here, it would be a token of its own.
        return _encodable(self._swap_marks(chat) + request.answer_prefix.rstrip(" "))

    def _message(self, message: Message) -> dict[str, Any]:
        content = self._swap_marks(message.content)
        calls = [
            (call.id, self._swap_marks(call.name), self._swap_marks(call.arguments))
            for call in message.tool_calls
        ]
        if calls and "tool_calls" in self._template_source:
            listed = [
                {"id": key, "type": "function", "function": {"name": name, "arguments": _json(a)}}
                for key, name, a in calls
            ]
            return {"role": message.role, "content": content, "tool_calls": listed}
        # A template that knows no tool calls would drop them without a word.
        lines = [content, *(f"{name}({arguments})" for _, name, arguments in calls)]
        extra = {"tool_call_id": message.tool_call_id} if message.tool_call_id else {}
        return {"role": message.role, "content": "\n".join(filter(None, lines)), **extra}

    @cached_property
    def _named_tokens(self) -> dict[str, str]:
        named = {key: value for key, value in self.settings.items() if key.endswith("_token")}
        named = {key: v.get("content") if isinstance(v, dict) else v for key, v in named.items()}
        return {key: value for key, value in named.items() if isinstance(value, str)}

    @cached_property
    def _template_source(self) -> str:
        source = self.settings.get("chat_template")
        if isinstance(source, list):
            source = {entry["name"]: entry["template"] for entry in source}.get("default")
        if not source and (path := fetch_optional(self.repo, "chat_template.jinja")):
            source = path.read_text(encoding="utf-8")
        if not source:
            raise InputError(
                f"{self.repo} has no chat template and is not a sequence classifier. "
                "Choose a chat or instruct model."
            )
        return str(source)

    @cached_property
    def _template(self) -> Template:
        from jinja2 import TemplateError
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        def refuse(reason: str) -> NoReturn:
            raise TemplateError(reason)

        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = lambda value, **how: json.dumps(
            value, **{"ensure_ascii": False, **how}
        )
        # `generation` blocks only mark the replies, for training.
        source = re.sub(r"({%-?\s*(?:end)?)generation(?=\s*-?%})", r"\1with", self._template_source)
        return jinja.from_string(
            source, {"raise_exception": refuse, "strftime_now": _TODAY.strftime}
        )


def _load(repo: str) -> Any:
    import tokenizers

    if path := fetch_optional(repo, "tokenizer.json"):
        try:
            return tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{path} is damaged ({error}). Download it again.") from None
    try:
        from transformers import AutoTokenizer
    except ImportError:
        raise missing_extra(f"{repo} has no tokenizer.json, so it", "hf") from None
    try:
        found = AutoTokenizer.from_pretrained(
            folder_of(repo) or repo, revision=revision(repo), trust_remote_code=False
        )
        return found.backend_tokenizer
    except (OSError, ValueError, AttributeError) as error:
        raise ProviderUnusable(f"Could not load the tokenizer of {repo}: {error}") from error


def _json(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _encodable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
