"""Edits to a message of any of the three APIs. Each returns a copy, with all else as it was."""

from __future__ import annotations

from typing import Any

from unrot.dialects.content import TEXT_BLOCKS, blocks_of, read_content
from unrot.dialects.messages import THINKING_BLOCKS, ToolResult
from unrot.dialects.wire import Json, objects_at, plain, text_at

_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")
_NO_THINKING = "[reasoning archived]"


def canonical(message: Any) -> Any:
    """Without cache marks, which callers move from turn to turn, or fields that are unset."""
    if not isinstance(message, dict):
        return message
    kept = {k: v for k, v in message.items() if k not in _CACHE_MARKS and v is not None}
    if isinstance(content := kept.get("content"), list):
        blocks = kept["content"] = [canonical(block) for block in content]
        only = blocks[0] if len(blocks) == 1 and isinstance(blocks[0], dict) else {}
        if only.keys() == {"type", "text"}:
            kept["content"] = only["text"]
    return kept


def with_result(message: Json, result: ToolResult, text: str) -> Json:
    if result.block is None:
        return {**message, "content" if "role" in message else "output": text}
    content = list(message["content"])
    content[result.block] = {**plain(content[result.block]), "content": text}
    return {**message, "content": content}


def without_thinking(message: Json) -> Json:
    content = [block for block in _blocks(message) if block.get("type") not in THINKING_BLOCKS]
    return {**message, "content": content or blocks_of(_NO_THINKING)}


def cites_by_place(holder: Json) -> bool:
    """Whether a message, or a block, cites the request's nth document or search result."""
    blocks = objects_at(holder, "content") or [holder]
    citations = [citation for block in blocks for citation in objects_at(block, "citations")]
    return any("document_index" in each or "search_result_index" in each for each in citations)


def without_citations(message: Json) -> Json:
    content = [
        {k: v for k, v in block.items() if k != "citations"} if cites_by_place(block) else block
        for block in _blocks(message)
    ]
    return {**message, "content": content}


def with_preface(message: Json, text: str) -> Json:
    content = message.get("content") or ""
    if isinstance(content, str):
        return {**message, "content": f"{text}\n\n{content}"}
    blocks = _blocks(message)
    is_item = any(str(block.get("type")).startswith("input_") for block in blocks)
    added = {"type": "input_text" if is_item else "text", "text": text}
    # The preface lasts one turn, so it must stay out of a prefix that is marked for caching.
    marked = any(mark in block for block in blocks for mark in _CACHE_MARKS)
    return {**message, "content": [*blocks, added] if marked else [added, *blocks]}


def split_compaction(message: Json) -> tuple[Json, Json | None]:
    """The provider's summary as a message of its own, and the rest of the reply that held it."""
    if "role" not in message:
        return message, None
    summary = [block for block in _blocks(message) if block.get("type") == "compaction"]
    rest = [block for block in _blocks(message) if block not in summary]
    return {**message, "content": summary}, {**message, "content": rest} if rest else None


def asks(message: Any) -> bool:
    """Text beside a tool's result is a remark within a turn, and not its question."""
    if text_at(message, "role") != "user":
        return False
    has_results = any(
        block.get("type") == "tool_result" for block in objects_at(message, "content")
    )
    return not has_results and bool(question_in(message))


def question_in(message: Json) -> str:
    blocks = _blocks(message)
    texts = [read_content([blocks[place]]).text for place in _question_places(blocks)]
    return "\n\n".join(filter(None, texts))


def beside_question(message: Json) -> list[Json]:
    blocks = _blocks(message)
    places = _question_places(blocks)
    return [block for n, block in enumerate(blocks) if n not in places]


def with_question(message: Json, text: str) -> Json:
    if isinstance(message.get("content"), str):
        return {**message, "content": text}
    blocks = _blocks(message)
    places = _question_places(blocks)
    asked = {**blocks[places[-1]], "text": text}
    return {**message, "content": [*blocks[: places[0]], asked, *blocks[places[-1] + 1 :]]}


def _question_places(blocks: list[Json]) -> list[int]:
    """All the blocks if all are text. Otherwise the last text: earlier ones label their images."""
    places = [place for place, block in enumerate(blocks) if block.get("type") in TEXT_BLOCKS]
    return places if len(places) == len(blocks) else places[-1:]


def _blocks(message: Json) -> list[Json]:
    return blocks_of(plain(message.get("content")))
