"""Which strategies, in which sizes, are worth trying on a task."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from unrot.core.backend import Backend
from unrot.core.errors import InputError
from unrot.core.reply import Strategy
from unrot.core.request import Request
from unrot.core.specs import format_spec, parse_spec
from unrot.core.task import Case
from unrot.core.tokens import OFFLINE
from unrot.core.traits import Traits
from unrot.core.wording import two_figures
from unrot.strategies import Filter, parse_strategy
from unrot.strategies.budget import fixed_size
from unrot.strategies.registry import BUILT_IN, strategy_class

_SIZES = (64, 125, 250, 500, 1_000, 2_000, 4_000, 8_000)
_AS_IS_SIZES = (*_SIZES, 16_000, 32_000)
# Past this many tokens, embedding everything takes minutes and summarising it costs dollars.
LARGE_CORPUS = 300_000
_CHARACTERS_PER_TOKEN = 4
_LEAST_ROOM = 64  # for documents, beside the fixed parts of a prompt
_LEAST_HISTORY = 500


class Proposal(NamedTuple):
    label: str
    strategy: Strategy
    reserve: bool = False
    # Forecasts use this in its place. It sends as much, with no encoder to download or run.
    stand_in: Strategy | None = None


async def proposals(
    given: Sequence[object],
    traits: Traits,
    cases: Sequence[Case],
    long_cases: Iterable[Case],
    length: int,
    backend: Backend,
    *,
    as_is: bool = False,
) -> list[Proposal]:
    """The user's strategies, or else our own.

    `cases` are short ones of every item, and `long_cases` a few at the working length.
    With `as_is`, both are the real prompts.
    """
    request = cases[0].request
    labelled = traits.kind == "classification" or all("label" in case.factors for case in cases)
    if labelled:
        least = _SIZES[0]
    elif request.documents:
        least = max(fixed_size(case.request) for case in cases) + _LEAST_ROOM
    else:
        least = _LEAST_HISTORY
    sizes = _sizes(_AS_IS_SIZES if as_is else _SIZES, least, length, backend.window)
    is_logged = traits.reads_traffic and not request.documents
    if is_logged:
        sizes = _shares_of_history(cases, length)
    if given:
        found = [proposal for each in given for proposal in _as_given(each, sizes)]
    elif labelled:
        found = list(_for_classifiers(cases, traits.flag, sizes, backend))
    elif request.documents:
        texts = {document.text for case in cases for document in case.request.documents}
        is_large = as_is and sum(map(len, texts)) > LARGE_CORPUS * _CHARACTERS_PER_TOKEN
        filters = not is_large and await _filters(long_cases, backend)
        found = list(_for_documents(sizes, length, backend, filters=filters, is_large=is_large))
    elif request.messages or request.tools:
        found = list(_for_conversations(cases, sizes))
        if is_logged and request.tools:  # the lightest remedies alone, which keep every turn
            found.append(_proposal(f"manage:budget={sizes[0]},remedies=cap,clear"))
    else:
        raise InputError(
            "This task's prompts hold no documents and no conversation, so tune has nothing of "
            "its own to try. Name the candidates with --strategy."
        )
    return list({proposal.strategy.spec: proposal for proposal in found}.values())


def _sizes(ladder: Sequence[int], least: int, length: int, window: int | None) -> list[int]:
    """Up to three, ascending: a quarter of the working length at most, or half of a short one."""
    fitting = [size for size in ladder if least <= size <= (window or length) * 3 // 5]
    small = [size for size in fitting if size <= length // 4]
    fitting = small if len(small) >= 3 else [size for size in fitting if size <= length // 2]
    step = 2 if len(fitting) >= 5 else 1
    return fitting[::-step][:3][::-1] or [least]


def _shares_of_history(cases: Sequence[Case], length: int) -> list[int]:
    """Budgets that keep the system prompt and the tools, and 1/4, 1/2 or 3/4 of the rest."""
    frames = (Request(system=case.request.system, tools=case.request.tools) for case in cases)
    fixed = max(map(OFFLINE.count_request, frames))
    budgets = (fixed + max((length - fixed) * n // 4, _LEAST_HISTORY) for n in (1, 2, 3))
    return sorted(set(map(two_figures, budgets)))


def _as_given(given: object, sizes: Sequence[int]) -> list[Proposal]:
    """A built-in strategy that is named without its size is tried in ours."""
    if isinstance(given, str):
        name, options = ("", {}) if "+" in given else parse_spec(given)
        known = getattr(strategy_class(name), "model_fields", ()) if name in BUILT_IN else ()
        for option in ("budget", "size"):
            if option in known and option not in options:
                return [_proposal(format_spec(name, {option: size, **options})) for size in sizes]
        return [_proposal(given)]
    if not isinstance(given, Strategy):
        raise InputError(f"{given!r} is not a strategy: it needs a `spec` to be stored under.")
    try:
        parse_strategy(given.spec)
    except InputError as error:
        raise InputError(
            f"A policy could not load the strategy {given.spec!r}. Register it under the entry "
            f"point unrot.strategies, or compare it with `measure` instead.\n{error}"
        ) from None
    return [Proposal(given.spec, given)]


async def _filters(cases: Iterable[Case], backend: Backend) -> bool:
    """Where `filter` drops nothing, trying it would pay for the same prompts again."""
    for case in cases:
        filtered, _ = await Filter().rewrite(case.request, backend)
        if len(filtered.documents) < len(case.request.documents):
            return True
    return False


def _for_documents(
    sizes: Sequence[int], length: int, backend: Backend, *, filters: bool, is_large: bool
) -> Iterator[Proposal]:
    middle, largest = sizes[len(sizes) // 2], sizes[-1]
    for size in sizes:
        yield _proposal(f"retrieve:budget={size}")
    if filters:
        yield _proposal(f"filter+retrieve:budget={sizes[0]}")
    if not (is_large and length > LARGE_CORPUS):
        yield _proposal(f"truncate:budget={largest}")

    yield _proposal(f"retrieve:budget={largest},query=llm", reserve=True)
    both = [("retrieve:budget={},method=both", size) for size in (sizes[0], largest)]
    for spec, size in (*([] if is_large else both), ("rerank:budget={}", middle)):
        like = parse_strategy(f"retrieve:budget={size}")
        yield _proposal(spec.format(size), reserve=True)._replace(stand_in=like)
    if is_large:
        return
    for name in ("delegate", "summarize"):
        yield _proposal(f"{name}:budget={largest},piece={largest}", reserve=True)
    if not backend.window or length < backend.window:
        yield _proposal("reorder", reserve=True)
        yield _proposal("sandwich", reserve=True)


def _for_classifiers(
    cases: Sequence[Case], flag: str, sizes: Sequence[int], backend: Backend
) -> Iterator[Proposal]:
    labels = sorted({case.answers[0] for case in cases})
    options = [{}] if not backend.generates else [{"combine": "vote"}]
    if len(labels) == 2:
        # One harmless window must never clear a whole transcript.
        flags = [flag] if flag else labels
        options = [each for each in options if not each] + [
            {"flag": _escaped(each)} for each in flags
        ]
    for option in options:
        for size in dict.fromkeys((sizes[0], sizes[-1])):
            yield _proposal(format_spec("windows", {"size": size, **option}))
    if backend.generates:
        yield _proposal("sandwich")


def _for_conversations(cases: Sequence[Case], sizes: Sequence[int]) -> Iterator[Proposal]:
    for size in sizes:
        yield _proposal(f"manage:budget={size}")
        if not cases[0].request.tools:  # with no tool to search the archive, it must be pasted
            yield _proposal(f"manage:budget={size},recall={size // 4}")
    yield _proposal(f"manage:budget={sizes[-1]},summary=model", reserve=True)
    yield _proposal(f"remind:every={sizes[-1]}", reserve=True)


def _escaped(value: str) -> str:
    return "".join(f"%{ord(mark):02X}" if mark in "%+,=" else mark for mark in value)


def _proposal(spec: str, *, reserve: bool = False) -> Proposal:
    return Proposal(spec, parse_strategy(spec), reserve)
