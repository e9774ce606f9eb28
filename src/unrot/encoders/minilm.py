"""A sentence embedder and a cross-encoder, on onnxruntime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from threading import Lock
from typing import TYPE_CHECKING, Any

from unrot.encoders.hub import fetch, prepared
from unrot.encoders.session import open_session

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_DIMENSIONS = 384
_EMBEDDER_TOKENS = 256  # the limit that sentence-transformers uses; the tokenizer's file says 128
_RERANKER_TOKENS = 512
_BATCH_TOKENS = 1024
_loading = Lock()


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """One unit vector per text. A long text gets the mean over all its parts: nothing is cut."""
    import numpy as np

    vectors = np.zeros((len(texts), _DIMENSIONS), np.float32)
    if not len(texts):
        return vectors
    with _loading:
        tokenizer, session = _embedder()
    for owners, inputs in _batches(tokenizer.encode_batch([_clean(text) for text in texts])):
        states = session.run(None, inputs)[0]
        mask = inputs["attention_mask"].astype(np.float32)
        np.add.at(vectors, owners, np.einsum("btd,bt->bd", states, mask))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def relevance(query: str, passages: Sequence[str]) -> NDArray[np.float32]:
    """One logit per passage, from about -11 to 11. A long passage gets that of its best part."""
    import numpy as np

    scores = np.full(len(passages), -np.inf, np.float32)
    if not len(passages):
        return scores
    with _loading:
        tokenizer, session = _reranker()
    query = _clean(query)
    spans = tokenizer.encode("", query, add_special_tokens=False).offsets
    if len(spans) > _RERANKER_TOKENS // 2:
        query = query[: spans[_RERANKER_TOKENS // 2][0]]
    pairs = [(query, _clean(passage)) for passage in passages]
    for owners, inputs in _batches(tokenizer.encode_batch(pairs)):
        np.maximum.at(scores, owners, session.run(None, inputs)[0][:, 0])
    return scores


@cache
def _embedder() -> tuple[Any, Any]:
    tokenizer = _tokenizer(EMBEDDER)
    tokenizer.enable_truncation(_EMBEDDER_TOKENS)
    return tokenizer, open_session(fetch(EMBEDDER, "onnx/model.onnx"))


@cache
def _reranker() -> tuple[Any, Any]:
    from unrot.encoders.bert import GRAPH_VERSION, write_graph

    tokenizer = _tokenizer(RERANKER)
    tokenizer.enable_truncation(_RERANKER_TOKENS, stride=64, strategy="only_second")
    folder = prepared(RERANKER, GRAPH_VERSION, partial(write_graph, RERANKER))
    return tokenizer, open_session(folder / "model.onnx")


def _tokenizer(repo: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch(repo, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def _batches(encodings: Sequence[Any]) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """Parts of like length go together, so that little is padding. Says whose part each is."""
    import numpy as np

    parts = [(i, part) for i, whole in enumerate(encodings) for part in (whole, *whole.overflowing)]
    parts.sort(key=lambda part: len(part[1]), reverse=True)
    start = 0
    while start < len(parts):
        width = len(parts[start][1])
        batch = parts[start : start + max(1, _BATCH_TOKENS // width)]
        start += len(batch)
        ids, types, mask = np.zeros((3, len(batch), width), np.int64)
        for row, (_, part) in enumerate(batch):
            used = slice(len(part))
            ids[row, used], types[row, used], mask[row, used] = part.ids, part.type_ids, 1
        inputs = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
        yield [owner for owner, _ in batch], inputs


def _clean(text: str) -> str:
    return text.encode(errors="replace").decode()  # the tokenizer refuses lone surrogates
