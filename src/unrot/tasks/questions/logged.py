"""Real users' queries from a log, each with the passages that may answer it."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence

from unrot.core.errors import InputError
from unrot.core.request import Document
from unrot.core.task import Inputs
from unrot.tasks.corpus import user_documents
from unrot.tasks.questions.copies import squash
from unrot.tasks.questions.drafting import Material
from unrot.tasks.questions.evidence import Library
from unrot.tasks.traffic.documents import OtherDocuments
from unrot.tasks.traffic.logs import user_logs

_LONGEST_QUERY = 600  # characters
_PASSAGES = 4  # that the model reads for one query
_LABEL = re.compile(r"^\W*(?:question|query|q)\W*:\W*?(?=[\w¿])", re.IGNORECASE)


def choose_queries(inputs: Inputs, most: int, seed: int) -> list[Material]:
    """The passages come from --docs or, without it, from the query's own logged prompt."""
    queries = list({squash(query): (query, own) for query, own in _queries(inputs)}.values())
    random.Random(f"drafting/{seed}").shuffle(queries)
    shared = Library(user_documents(inputs)) if inputs.docs else None
    chosen = []
    for query, own in queries[:most]:
        library = shared or Library([Document(text, metadata={"source": ""}) for text in own])
        chosen.append(Material(tuple(library.closest(query, _PASSAGES)), query))
    if not chosen:
        fix = "" if inputs.docs else " with its documents. Give those with --docs"
        raise InputError(f"--traffic: no conversation opens with a short query{fix}.")
    return chosen


def _queries(inputs: Inputs) -> Iterator[tuple[str, Sequence[str]]]:
    """Only a conversation's first message, since later ones lean on what was said before."""
    logs = user_logs(inputs)
    layouts = OtherDocuments(logs, inputs, forced=True).layouts
    for logged in logs:
        if layout := layouts.get(logged):
            query, own = layout.question, layout.documents
        else:
            query, own = next((m.content for m in logged.messages if m.role == "user"), ""), ()
        if 0 < len(query.strip()) <= _LONGEST_QUERY and (own or inputs.docs):
            yield _LABEL.sub("", query.strip()), own
