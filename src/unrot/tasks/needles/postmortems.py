"""Incident reports that all look alike, and a question about one of them."""

from __future__ import annotations

import itertools
import random
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Literal

from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Placement, Recipe, Score
from unrot.core.words import MONTHS
from unrot.tasks.haystack import HaystackTask
from unrot.tasks.placing import Fact

# None shares a word with another, or with a service of the built-in filler.
_SERVICES = (
    "parcel-tracker login-gateway photo-uploader coupon-vault map-tiles video-encoder "
    "chat-bridge loyalty-points ticket-printer voice-mailbox sensor-intake calendar-mirror"
).split()
_CAUSES = (
    ("a certificate that had expired overnight", "issued a new certificate"),
    ("a release that doubled the memory used by each worker", "rolled the release back"),
    ("a full disk on the main database host", "moved old logs to other storage"),
    ("a firewall rule that blocked the cache", "removed the rule"),
    ("a slow query that held a table lock", "stopped the query and added an index"),
    ("a mistyped address in the load balancer", "corrected the address"),
    ("a clock that had drifted on two hosts", "restarted time synchronisation"),
    ("a nightly job that used up every connection", "paused the job"),
)
_ALARMS = ("an error-rate alert", "a customer complaint", "a failing health check")
_ACTIONS = ("add an earlier alert", "update the runbook", "rehearse the recovery each quarter")
_REPORT = (
    "In {month}, {failed:,} requests failed during an outage of {service}. The team learned of it "
    "from {alarm}. The cause was {cause}. The engineer on call {fix}, and traffic returned to "
    "normal. As a follow-up, the team will {action}."
)
_TODAY_YEAR, _TODAY_MONTH = 2026, 6
_SERVICE_COUNT, _MONTH_COUNT = 5, 8


@dataclass(frozen=True)
class _Report:
    document: Document
    failed: str
    likeness: str  # to the report that is asked about


class Postmortems(HaystackTask):
    """Find one service's incident in one month among 40 reports on the same template.

    The reports on the same service, or the same month, repeat it word for word but for those and
    the answer. Short prompts hold as many reports as fit, and long ones add other filler.
    """

    name = "postmortems"

    dates: Literal["absolute", "relative"] = "absolute"
    """Whether the question says "in March 2026" or, after giving today's date, "last March"."""

    def build(self, recipe: Recipe) -> Case:
        rng = recipe.rng()
        services = rng.sample(_SERVICES, _SERVICE_COUNT)
        # Counted back from today. The same month of the year before is always among them.
        asked = rng.randint(1, 11)
        rest = [ago for ago in range(1, 25) if ago % 12 != asked]
        months = [asked, asked + 12, *rng.sample(rest, _MONTH_COUNT - 2)]
        target, *others = _write_reports(rng, services, months)
        rng.shuffle(others)

        request = self._ask(services[0], asked)
        others = others[: self._how_many_fit(recipe, request, target, others)]
        places = recipe.rng("report order").sample(range(len(others)), len(others))
        decoys = [
            Fact(report.document, 100 * (place + 0.5) / len(others), report.failed)
            for report, place in zip(others, places, strict=True)
        ]
        avoid = [target.failed, services[0]]
        case = self.hide(
            recipe, request, [target.document], [target.failed], distractors=decoys, avoid=avoid
        )
        likeness = {f"distractor {n}": report.likeness for n, report in enumerate(others, 1)}
        return replace(
            case,
            evidence=_placed(case.evidence, case.request),
            distractors=_placed(case.distractors, case.request),
            notes={"likeness": likeness},
        )

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        score = await super().score(case, reply, judge)
        return replace(score, detail=case.notes["likeness"].get(score.detail, score.detail))

    def _ask(self, service: str, months_ago: int) -> Request:
        year, month = _month(months_ago)
        instruction = "Answer from the incident reports below, with the number alone."
        when = f"in {MONTHS[month - 1].title()} {year}"
        if self.dates == "relative":
            instruction = f"Today is {_TODAY_YEAR}-{_TODAY_MONTH:02}-15. {instruction}"
            when = f"last {MONTHS[month - 1].title()}"
        return Request(
            instruction=instruction,
            query=f"How many requests failed during the outage of {service} {when}?",
            answer_prefix=f"The number of requests that failed during the outage of {service} "
            f"{when} was",
            max_output_tokens=16,
        )

    def _how_many_fit(
        self, recipe: Recipe, request: Request, target: _Report, others: list[_Report]
    ) -> int:
        alone = replace(self.frame(request), documents=(target.document,))
        room = recipe.length - self.inputs.tokenizer.count_request(alone)
        passages = self.corpus().measure([report.document for report in others])
        return bisect_right(list(itertools.accumulate(p.tokens for p in passages)), room)


def _write_reports(rng: random.Random, services: list[str], months: list[int]) -> list[_Report]:
    """The first report is about the first service and month."""

    def draw_story() -> dict[str, str]:
        cause, fix = rng.choice(_CAUSES)
        alarm, action = rng.choice(_ALARMS), rng.choice(_ACTIONS)
        return {"cause": cause, "fix": fix, "alarm": alarm, "action": action}

    shared_story, reports = draw_story(), []
    counts = iter(rng.sample(range(3_000, 10_000), len(services) * len(months)))
    for service, months_ago in itertools.product(services, months):
        likeness, story = "another service and month", draw_story()
        if service == services[0]:
            likeness, story = "same service, another month", shared_story
        elif months_ago == months[0]:
            likeness, story = "same month, another service", shared_story
        year, number = _month(months_ago)
        month, failed = f"{MONTHS[number - 1].title()} {year}", next(counts)
        document = Document(
            _REPORT.format(service=service, month=month, failed=failed, **story),
            f"Postmortem: {service}, {month}",
            {"kind": "postmortem", "service": service, "date": f"{year}-{number:02}"},
        )
        reports.append(_Report(document, f"{failed:,}", likeness))
    return reports


def _month(months_ago: int) -> tuple[int, int]:
    year, index = divmod(_TODAY_YEAR * 12 + _TODAY_MONTH - 1 - months_ago, 12)
    return year, index + 1


def _placed(placements: tuple[Placement, ...], request: Request) -> tuple[Placement, ...]:
    """Depths in the whole context. `hide` measures them only in the filler, which may be short."""
    starts, total = {}, 0
    for document in request.documents:
        starts[document.text] = (total, len(document.render()))
        total += len(document.render())
    depths = {
        text: 100 * at / (total - size) for text, (at, size) in starts.items() if total > size
    }
    return tuple(replace(p, depth=round(depths.get(p.text, p.depth), 2)) for p in placements)
