"""Small embedded models that turn text into vectors and scores.

Each is downloaded on first use and then stays in memory. The calls block: from async code, use
`asyncio.to_thread`.
"""

from unrot.encoders.minilm import EMBEDDER, RERANKER, embed, relevance

__all__ = ["EMBEDDER", "RERANKER", "embed", "relevance"]
