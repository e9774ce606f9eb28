"""From settings to a contest: its lengths, items and candidates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil, floor, log2

from unrot.core.errors import InputError
from unrot.core.task import Task
from unrot.core.wording import count, two_figures
from unrot.experiment.calibration import needs_calibration, probe_cells
from unrot.experiment.cells import DEFAULT_DEPTHS, GROUP_SIZE, Arm, Cell
from unrot.experiment.forecast import Forecast, Forecaster, total_of
from unrot.experiment.plan import Grid, Group, control_cells
from unrot.formats.limits import MOST_TRIALS
from unrot.session.arms import arm_with, as_begun
from unrot.session.session import Session
from unrot.session.settings import Settings
from unrot.tuning.candidates import proposals
from unrot.tuning.contest import Candidate, Schedule
from unrot.tuning.policy_file import POLICY_FILE, is_format_1
from unrot.tuning.pricing import TunePlan, with_reachable_margin
from unrot.tuning.settings import FEWEST_TO_CONFIRM, TuneSettings
from unrot.tuning.unpadded import plan_as_is

_CHOOSE_ON = 30
_SHARE_TO_CHOOSE_ON = 0.4
_FEWEST_TO_CHOOSE = 2
_USUAL_SHORTEST = 256
_MOST_STEPS = 5
_PREVIEWS = 4
_PRICED_AS_IS = 5  # real prompts differ in size, so this many give the mean price
_USUAL_MARGIN = 0.05


async def plan_tuning(session: Session, settings: TuneSettings) -> TunePlan:
    """Makes no call."""
    if len(session.groups) > 1:
        raise InputError(
            f"A policy is for one task, and these settings name {len(session.groups)}. "
            "Tune each on its own."
        )
    bare, backend = session.groups[0][0], session.meter.backend
    real = bare.task.as_is_length
    lengths = [real] if real else _lengths(settings, bare.task, backend.generates)
    length, depths = real or settings.length or 0, settings.depths or DEFAULT_DEPTHS
    depths = (50.0,) if real else depths  # as in a measurement, whose trials are then reused
    choosing, confirming = _split(settings, bare.task)
    if len(choosing) * len(lengths) > MOST_TRIALS:
        raise InputError(f"That is over the limit of {MOST_TRIALS:,} trials. Lower --samples.")
    schedule = Schedule(bare, (), lengths, length, depths, choosing, confirming)
    cases = [cell.build() for cell in schedule.cells(bare, lengths[0], range(confirming.stop))]
    prices: dict[tuple[str, int], Forecast] = {}

    async def price(cells: Iterable[Cell]) -> Forecast:
        forecaster = Forecaster(session.meter, session.judge)
        await forecaster.add_cells(cells)
        return forecaster.result()

    async def mean_price(arm: Arm, length: int) -> Forecast:
        samples = choosing[: _PRICED_AS_IS if real else 1]
        total = total_of([await price([cell]) for cell in schedule.cells(arm, length, samples)])
        return Forecast(
            calls=ceil(total.calls / len(samples)),
            input_tokens=total.input_tokens // len(samples),
            output_tokens=total.output_tokens // len(samples),
            cost_usd=total.cost_usd and total.cost_usd / len(samples),
        )

    for each in lengths:
        prices[bare.key, each] = await mean_price(bare, each)
    long_cases = (cell.build() for cell in schedule.cells(bare, length, choosing[:_PREVIEWS]))
    fewer = [f"top:k={k}" for k in sorted(settings.top_k or ())[:-1]]
    given = [*fewer, *settings.strategies]
    found = await proposals(
        given, bare.setup.traits, cases, long_cases, length, backend, as_is=bool(real)
    )
    current = [arm_with(bare, proposal.strategy, proposal.label) for proposal in found]
    arms = as_begun(current, session.store)
    has_old_arms = [a.key for a in arms] != [a.key for a in current]
    by_release = not real and (has_old_arms or is_format_1(session.store.beside(POLICY_FILE)))
    candidates = []
    for proposal, arm in zip(found, arms, strict=True):
        if by_release and proposal.reserve and "query=llm" in proposal.label:
            continue
        like = replace(arm, strategy=proposal.stand_in or arm.strategy)
        for each in {lengths[0], length}:
            prices[arm.key, each] = await mean_price(like, each)
        tokens = prices[arm.key, length].input_tokens
        candidates.append(Candidate(arm, proposal.label, tokens, proposal.reserve))

    margin = settings.margin
    if margin is None:
        margin = 0.0 if by_release else _USUAL_MARGIN
    schedule = replace(schedule, candidates=candidates, margin=margin)
    first = probe_cells(bare) if needs_calibration(backend) else []
    first += controls(settings, schedule)
    return TunePlan(
        full=with_reachable_margin(schedule),
        requests=[case.request for case in cases],
        prices=prices,
        first=first,
        first_price=await price(first),
        budget=session.meter.spending.budget,
        wanted_margin=margin,
        begun_by_release=by_release,
        as_is=None if by_release else plan_as_is(session, schedule),
    )


def controls(settings: Settings, schedule: Schedule) -> list[Cell]:
    grid = Grid(schedule.lengths, schedule.confirming.start, schedule.depths)
    return list(control_cells(grid, [[schedule.bare]])) if settings.controls else []


def rescaled(schedule: Schedule, scaled: Group) -> Schedule:
    """With the same arms, once they know how the server counts."""
    arms = {arm.key: arm for arm in scaled}
    candidates = [replace(each, arm=arms[each.arm.key]) for each in schedule.candidates]
    return replace(schedule, bare=arms[schedule.bare.key], candidates=candidates)


def _lengths(settings: TuneSettings, task: Task, generates: bool) -> Sequence[int]:
    """The user's, or else even steps on a log scale, of a doubling or more."""
    lengths, length = settings.lengths or (), settings.length or 0
    if length <= max(task.min_length, lengths[0] if len(lengths) > 1 else 0):
        shortest = lengths[0] if task.min_length < length else task.min_length
        raise InputError(
            f"The working length must be above the shortest prompt, which is {shortest:,} tokens "
            f"here, and it is {length:,}. Give a longer --length."
        )
    if task.max_length and length > task.max_length:
        raise InputError(
            f"Task {task.name} goes up to {task.max_length:,} tokens. Give a --length within that."
        )
    if len(lengths) > 1:
        Grid(lengths, 1, ()).check(task)
        return lengths
    roomy = generates and length >= 2 * _USUAL_SHORTEST
    shortest = max(task.min_length, _USUAL_SHORTEST if roomy else 0)
    steps = min(max(floor(log2(length / shortest) + 0.1), 1), _MOST_STEPS)
    between = (shortest * (length / shortest) ** (step / steps) for step in range(1, steps))
    return [shortest, *map(two_figures, between), length]


def _split(settings: TuneSettings, task: Task) -> tuple[range, range]:
    """No item, and no filler that items share, is on both sides."""
    choose, items = settings.samples or _CHOOSE_ON, task.item_count
    if items:
        share = items - FEWEST_TO_CONFIRM if settings.samples else items * _SHARE_TO_CHOOSE_ON
        choose = min(choose, max(int(share), _FEWEST_TO_CHOOSE))
    start = choose if settings.sharing == "none" else ceil(choose / GROUP_SIZE) * GROUP_SIZE
    confirming = range(start, min(start + settings.confirm, items or start + settings.confirm))
    if len(confirming) < FEWEST_TO_CONFIRM:
        raise InputError(
            f"Tuning chooses on some items and confirms on others, so it needs at least "
            f"{start + FEWEST_TO_CONFIRM}, and task {task.name} has {count(items or 0, 'item')}. "
            + (
                "Add more logs."
                if task.traits.reads_traffic
                else "`unrot questions` can draft more questions from your documents."
            )
        )
    return range(choose), confirming
