"""Paper trails of parcels, and the search tool over them.

Each record names the next thing to look up. The last one gives a bay for each colour of tag, and
only the first one gives the parcel's colour, so the answer needs both ends of the run.
"""

from __future__ import annotations

import itertools
import json
import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from unrot.core.request import Tool, ToolCall
from unrot.tasks.drawing import invented_names

SEARCH = Tool(
    "search",
    "Search the company's records. Returns one page of documents.",
    {
        "type": "object",
        "properties": {"query": {"type": "string", "description": "A name to look up."}},
        "required": ["query"],
    },
)
TAGS = 3
BAYS = range(30_000, 100_000)

_COLOURS = "amber teal violet scarlet indigo ochre lilac maroon".split()
_CARRIERS = "crate pallet container truck wagon barge".split()
_MOVES = ("was moved to", "was handed on to", "went on with")


@dataclass(frozen=True, slots=True)
class Trail:
    names: tuple[str, ...]  # what to look up at each hop
    records: tuple[str, ...]  # what each of those finds
    tag: str
    bays: dict[str, str]  # at its depot, by tag

    @property
    def bay(self) -> str:
        return self.bays[self.tag]


def invent_trails(rng: random.Random, count: int, hops: int) -> list[Trail]:
    """Trails that share no name and no bay. Neighbours' parcels have different tags."""
    names: list[str] = []
    for name in invented_names(rng):
        # A search matches by substring, so no name may hold another.
        if not any(name.lower() in n.lower() or n.lower() in name.lower() for n in names):
            names.append(name)
        if len(names) == count * hops:
            break
    colours, bays = rng.sample(_COLOURS, TAGS), iter(rng.sample(BAYS, count * TAGS))
    kinds = ["parcel", *itertools.islice(itertools.cycle(_CARRIERS), hops - 2), "depot"]
    trails = []
    for number in range(count):
        own, tag = names[number * hops : (number + 1) * hops], colours[number % TAGS]
        by_tag = {colour: str(next(bays)) for colour in rng.sample(colours, TAGS)}
        stops = [f"{kind} {name}" for kind, name in zip(kinds, own, strict=True)]
        verbs = [f"was tagged {tag} and sent to", *rng.choices(_MOVES, k=hops - 2)]
        moves = zip(stops, verbs, stops[1:], strict=False)
        records = [f"The {here} {verb} {there}." for here, verb, there in moves]
        shelves = ", ".join(f"{colour} in bay {bay}" for colour, bay in by_tag.items())
        records.append(f"The {stops[-1]} stores parcels by tag: {shelves}.")
        trails.append(Trail(tuple(own), tuple(records), tag, by_tag))
    return trails


@dataclass(frozen=True, slots=True)
class SearchResult:
    """What one tool call gave."""

    text: str
    query: str | None = None  # None where the call was malformed
    hop: int | None = None  # None where the query named nothing
    on_trail: bool = False


@dataclass(frozen=True, slots=True)
class SearchTool:
    trails: Sequence[Trail]  # the first is the one that is asked about
    pages: Sequence[str]  # one a hop, with that hop's record of every trail
    misses: Sequence[Sequence[str]]  # the same pages' other documents

    def call(self, call: ToolCall) -> SearchResult:
        if call.name != SEARCH.name:
            return SearchResult(f"Error: there is no such tool. Use {SEARCH.name}.")
        query = _query(call.arguments)
        if query is None:
            return SearchResult('Error: the arguments must be JSON such as {"query": "a name"}.')
        asked = query.lower()
        named = [
            (hop, trail is self.trails[0])
            for trail in self.trails
            for hop, name in enumerate(trail.names)
            if name.lower() in asked
        ]
        if named:
            hop, on_trail = max(named)
            return SearchResult(self.pages[hop], query, hop, on_trail)
        # Like a real search engine, it answers a poor query with just as much text.
        others = self.misses[zlib.crc32(asked.encode(errors="replace")) % len(self.misses)]
        return SearchResult("\n\n".join(["No record has that name.", *others]), query)


def search_for(name: str, number: int) -> ToolCall:
    return ToolCall(call_id(number), SEARCH.name, json.dumps({"query": name}))


def call_id(number: int) -> str:
    """Nine letters and digits, which is all that Mistral's chat template takes."""
    return f"call{number:05}"


def _query(arguments: str) -> str | None:
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        return None
    query = given.get("query") if isinstance(given, dict) else None
    return query if isinstance(query, str) and query.strip() else None
