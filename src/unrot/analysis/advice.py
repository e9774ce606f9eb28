"""What to do next about a curve, in words."""

from __future__ import annotations

from unrot.analysis.doubts import UNSURE
from unrot.analysis.findings import Findings
from unrot.analysis.verdict import main_cause, rounded_down
from unrot.core.trial import Setup

_ENOUGH_REPEATS = 4

_RESCORE = "`unrot rescore RUN --judge MODEL --out NEW`"
_REMEDIES = {
    "truncated": "Raise the server's context size, then measure again into a new `--out`.",
    "output_cap": "Give replies more room with `--max-output-tokens`, and measure again.",
    "empty": "Look in the server's log for why it returns nothing, then use a new `--out`.",
    "error": "Run the same command again: it retries the failed calls and keeps the rest.",
    "judge_error": "Run the same command again, or choose a stronger `--judge`.",
    UNSURE: f"Settle the unsure scores, without asking the model again: {_RESCORE}.",
}


def next_step(found: Findings) -> str:
    fit, setup, window = found.fit, found.series.setup, found.series.window
    if setup.source:
        return "To measure on your own data, see `unrot measure --help`."
    # A fall that was seen before the first unscored length matters more than that length.
    if found.gaps and not found.limit_is_found:
        if (cause := main_cause(found.gaps)) != "overflow":
            return _failures_past_a_length(found) or _REMEDIES[cause]
        if not found.kept:
            return "Measure at lengths that fit in the window, with `--lengths`."
        strategy = _first_strategy(setup, found.reliable_to or found.kept[0].length)
        if strategy and fit.status != "baseline_too_weak":
            return f"For input longer than the window, add {strategy}."
    if found.strict and not fit.tokens:
        cause = found.doubts.most_common(1)[0][0]
        if cause == "error":
            return (
                "Run the same command with a higher `--timeout`: it retries only the failed calls."
            )
        return _REMEDIES[cause]
    if found.drift and fit.status == "baseline_too_weak":
        return "The model changed during this run. Measure again into a new `--out`."
    if fit.status == "baseline_too_weak":
        return (
            "Read the failing examples in the report. If the replies are right in other words, "
            f"run {_RESCORE}; if not, try an easier task or a stronger model."
        )
    if fit.status == "below_tested" or found.fell_before_baseline:
        return _start_shorter(found)
    if fit.tokens:
        safe = found.reliable_to or fit.low or fit.tokens
        strategy = _first_strategy(setup, safe)
        trying = f", or see what a strategy wins back: add {strategy}" if strategy else ""
        return f"Keep prompts under {rounded_down(found, safe)} tokens{trying}."
    longest = found.rows[-1].length
    if len(found.rows) == 1:
        return "Give `--lengths` several lengths, or search with `--max-length`."
    if found.reliable_to != longest:
        return _more_evidence(found)
    if not window or longest < 0.8 * window:
        reach = min(window or 4 * longest, 4 * longest)
        further = f"If your prompts are longer than this, search further: `--max-length {reach}`."
        easy = f" Most models pass `{setup.task}`: `--task records` is harder."
        return further + (easy if setup.traits.difficulty == "easy" else "")
    if setup.questions or setup.traffic:
        return "Nothing to fix. Measure again when the model or the prompt changes."
    harder = "`--task records`, or " if setup.traits.difficulty != "hard" else ""
    return f"Try a harder test: {harder}your own questions, with `--docs` and `--questions`."


def _more_evidence(found: Findings) -> str:
    setup, points = found.series.setup, found.series.trials.values()
    more = "logs of more conversations" if setup.traffic else "questions"
    if _ENOUGH_REPEATS * len({(point.item, point.length) for point in points}) <= len(points):
        return f"Add {more}. Each was asked several times, so more trials would add little."
    # A search refuses `--samples`.
    again = "with a larger `--budget`, or with `--lengths` and more `--samples`"
    if setup.questions or setup.traffic:
        return f"Add {more}. Or ask these again in new filler, {again}."
    return f"Run it again {again}; stored trials are reused."


def _start_shorter(found: Findings) -> str:
    """The evidence-only control was built at the shortest length that the task allows."""
    least = max(point.requested for point in found.series.controls.values())
    if least < found.rows[0].requested_length:
        return f"Measure again from a shorter length: add {least} to `--lengths`."
    if found.series.setup.questions:
        return "The longest evidence sets the shortest length. Shorten it, and measure again."
    return "A little filler already hurts this model. Try an easier task or a stronger model."


def about_filler(found: Findings) -> str:
    """A length found in random filler is too generous for prompts that a retriever fills."""
    setup = found.series.setup
    is_own = setup.docs and setup.traits.reads_questions and setup.traits.kind == "lookup"
    if not (is_own and found.reliable_to) or "filler" in setup.task_options:
        return ""
    return " If a retriever fills your prompts, add `--filler nearest`: look-alikes are harder."


def _failures_past_a_length(found: Findings) -> str:
    """Calls that all fail past some length, and only there, would fail again."""
    if not found.kept or found.unbroken_to != found.kept[-1].length:
        return ""
    if all(row.outcomes.get("empty") == row.attempted for row in found.gaps):
        return (
            f"Every reply was empty from {found.gaps[0].length:,} tokens on, which suggests that "
            "the server's context window ends before that. Raise it, or give its size with "
            "`--window`, and use a new `--out`."
        )
    if any(row.outcomes.get("error") != row.attempted for row in found.gaps):
        return ""
    return (
        f"Every call failed from {found.gaps[0].length:,} tokens on, which suggests a limit of the "
        "server: check its context size, its memory and `--timeout`. If it was only down, run the "
        "same command again."
    )


def _first_strategy(setup: Setup, length: int) -> str:
    """The first strategy to try on a task that holds up to `length`."""
    size = min(max(length * 7 // 100 * 10, 32), 1000)
    kind = setup.traits.kind
    if kind == "copying":
        return ""
    if kind == "classification":
        flag = setup.traits.flag or "LABEL"
        return f"`--strategy windows:size={size},flag={flag}`"
    if kind in ("chat", "agent"):
        budget = max(length // 100 * 100, 500)
        # A chat has no tool to search the archive with.
        recall = f",recall={budget // 4}" if kind == "chat" else ""
        return f"`--strategy manage:budget={budget}{recall}`"
    if kind == "aggregation":
        return "`--strategy delegate`"
    return f"`--strategy retrieve:budget={'1k' if size == 1000 else max(size, 300)}`"
