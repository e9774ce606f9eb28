import dataclasses
import gc
import json
import random
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.trials import LENGTHS, beyond, call, grid, perfect, rotting, setup, trial
from unrot.analysis.summary import summarize
from unrot.core.errors import InputError
from unrot.core.traits import Traits
from unrot.strategies import parse_strategy

X = setup()


def only(trials, **options):
    (curve,) = summarize(trials, **options).curves
    return curve


def controls(kind, outcomes, of=X):
    return [trial(of, n, 100, outcome, control=kind) for n, outcome in enumerate(outcomes)]


def test_the_json_holds_the_contract():
    data = json.loads(json.dumps(summarize(grid(X, rotting(5600))).to_dict(), allow_nan=False))
    curve = data["curves"][0]
    assert (curve["model"], curve["task"], curve["strategy"]) == ("openai:x", "needle", None)
    assert curve["baseline"] > 0.9
    assert set(curve["effective_length"]) == {"status", "tokens", "low", "high"}
    assert curve["effective_length"]["low"] < 5600 < curve["effective_length"]["high"]
    assert [row["length"] for row in curve["by_length"]] == list(LENGTHS)
    first = curve["by_length"][0]
    assert (first["attempted"], first["scored"], first["score"]) == (50, 50, 0.98)
    assert first["outcomes"] == {"correct": 49, "abstained": 1}
    assert first["low"] < 0.98 < first["high"]
    assert data["usage"] == {
        "calls": 300,
        "input_tokens": 3_150_000,
        "cached_input_tokens": 0,
        "output_tokens": 1500,
        "cost_usd": 3.15,
    }
    assert data["warnings"] == []
    assert not [key for key in [*data, *curve] if key.startswith("_")]


def test_the_verdict_names_the_limit_the_window_and_the_baseline():
    result = summarize(grid(X, rotting(5600)))
    curve = result.curves[0]
    assert curve.reliable_to == curve.effective_length.low
    for words in ("reliable to at least 2,800", "limit 4,600", "window is 128,000", "at 1,000 tok"):
        assert words in curve.verdict
    assert str(result) == curve.verdict
    with pytest.raises(dataclasses.FrozenInstanceError):
        curve.baseline = 1


@pytest.mark.parametrize("task", ["needle", "monitor", "classify", "ruler-cwe"])
def test_the_next_step_names_a_strategy_that_exists_and_fits_the_task(task):
    step = summarize(grid(setup(task=task), rotting(3000), items=20)).next_step
    spec = parse_strategy(step.split("`")[1].removeprefix("--strategy ")).spec
    assert spec.startswith("retrieve") == (task == "needle")


def test_the_order_of_rows_changes_nothing():
    rows = grid(X, rotting(5600))
    shuffled = random.Random(0).sample(rows, len(rows))
    assert only(shuffled).effective_length == only(rows).effective_length


def test_the_last_row_wins_but_every_row_is_paid_for():
    failed = grid(X, lambda item, length: "wrong", [1000], 10)
    probe = trial(X, 0, 500, "empty", kind="probe")
    rows = [probe, *failed, *grid(X, perfect, [1000], 10), *controls("evidence_only", ["correct"])]
    result = summarize(iter(rows))
    assert [row.outcomes for row in result.curves[0].by_length] == [{"correct": 10}]
    assert (result.usage.calls, result.usage.input_tokens) == (22, 20_600)
    assert not result.curves[0]._display.failures
    assert result.warnings == ()


def test_one_unknown_price_makes_the_cost_unknown_but_a_skipped_trial_does_not():
    skipped = trial(X, 1, 9000, "overflow", calls=[], skipped=True)
    unpriced = trial(X, 2, 1000, calls=[call(1000, priced=False)])
    assert summarize([trial(X, 0, 1000), skipped]).usage.cost_usd == 0.001
    assert summarize([unpriced, trial(X, 0, 1000)]).usage.cost_usd is None


@pytest.mark.parametrize("outcome", ["truncated", "overflow", "empty", "output_cap", "error"])
def test_a_perfect_model_behind_a_failing_server_does_not_rot(outcome):
    curve = only(grid(X, beyond(4000, outcome)))
    assert curve.effective_length.status == "beyond_tested"
    assert curve.reliable_to == 4000
    assert "reliable to at least 4,000 tokens" in curve.verdict
    assert "At 8,000, 16,000 and 32,000 tokens" in curve.verdict
    last = curve.by_length[-1]
    assert (last.scored, last.score, last.outcomes, last.in_fit) == (0, None, {outcome: 50}, False)


def test_an_overflow_teaches_the_window():
    assert only(grid(X, beyond(4000, "overflow", limit=4096))).window == 4096
    assert only(grid(X, beyond(4000, "truncated", limit=4096))).window == 128_000


@pytest.mark.parametrize(("failed", "in_fit"), [(2, True), (3, False)])
def test_a_length_needs_80_percent_of_its_trials_scored(failed, in_fit):
    rows = grid(X, lambda item, n: "error" if n > 1000 and item < failed else "correct", items=10)
    last = only(rows).by_length[-1]
    assert (last.attempted, last.scored, last.score, last.in_fit) == (10, 10 - failed, 1, in_fit)


def test_nothing_is_reliable_across_an_unscored_length():
    result = summarize(grid(X, lambda item, length: "error" if length == 4000 else "correct"))
    assert result.curves[0].reliable_to == 2000
    assert "reliable to at least 2,000 tokens" in result.verdict
    assert "At 4,000 tokens, the call failed in 50 of 50" in result.verdict
    assert "same command again" in result.next_step


def test_losing_the_shortest_length_is_said():
    curve = only(grid(X, lambda item, length: "error" if length == 1000 else "correct"))
    assert (curve.reliable_to, curve.baseline_length) == (None, 2000)
    assert "reliable" not in curve.verdict
    assert "shortest length is left out" in curve.verdict


def test_empty_replies_get_a_second_fit_and_the_shorter_answer_holds():
    rows = grid(X, lambda item, n: "empty" if n > 4000 and item % 5 == 0 else "correct", items=200)
    curve = only(rows)
    assert curve.effective_length.status == "beyond_tested"
    assert curve.reliable_to == curve.effective_length_strict.low < 16_000
    assert "if empty replies count as failures" in curve.verdict
    assert "the limit is past 32,000" in curve.verdict


def test_a_second_fit_that_agrees_is_not_mentioned():
    curve = only(grid(X, lambda item, n: "empty" if (item, n) == (0, 2000) else "correct"))
    assert curve.effective_length_strict is None
    assert "empty" not in curve.verdict


def test_few_trials_vouch_for_little():
    result = summarize(grid(X, perfect, items=2))
    assert (result.curves[0].reliable_to or 0) < 32_000
    assert "--samples" in result.next_step


def test_a_weak_baseline_gives_no_limit():
    rows = grid(X, rotting(5600, baseline=0.3))
    assert only(rows).effective_length.status == "baseline_too_weak"
    assert "reliable" not in only(rows).verdict
    started_late = only(rows + controls("evidence_only", ["correct"] * 8)).effective_length
    assert (started_late.status, started_late.tokens, started_late.high) == (
        "below_tested",
        None,
        1000,
    )


@pytest.mark.parametrize(
    ("chance", "kind", "right", "warning"),
    [
        (0, "evidence_absent", 4, "without the evidence"),
        (0.5, "evidence_absent", 5, None),
        (0.5, "evidence_absent", 8, "guessing scores 50%"),
        (0, "evidence_absent", 0, None),
        (0, "evidence_only", 3, "just the evidence"),
        (0, "evidence_only", 7, None),
    ],
)
def test_controls_warn_and_stay_off_the_curve(chance, kind, right, warning):
    of = setup(chance=chance)
    outcomes = ["correct"] * right + ["wrong"] * (8 - right)
    result = summarize(grid(of, perfect, [1000]) + controls(kind, outcomes, of))
    assert [row.length for row in result.curves[0].by_length] == [1000]
    assert result.curves[0].controls[kind].score == right / 8
    assert [warning in text for text in result.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("outcome", "warning"),
    [
        (lambda item, n: "wrong" if n == 4000 and item % 4 else "correct", "falling curve"),
        (lambda item, n: "refused" if item < 5 else "correct", "refused 30 of 300"),
        (lambda item, n: {"served_by": f"v{item % 2}"}, "v0 (150) and v1 (150)"),
        (
            lambda item, n: {"outcome": "error", "detail": "HTTP 500"} if item < 2 else {},
            "HTTP 500",
        ),
    ],
)
def test_warnings(outcome, warning):
    result = summarize(grid(X, outcome), warnings=["from the run"])
    assert result.warnings[0] == "from the run"
    assert warning in result.warnings[1]


def test_breakdowns_by_factor_metric_distractor_and_abstention():
    def outcome(item, length):
        fields = {"factors": {"similarity": item / 100, "hops": item % 2, "same": "x"}}
        if item >= 36:
            return {"unanswerable": True, "outcome": "wrong" if item == 39 else "correct"}
        if item < 9:
            fields |= {"outcome": "distractor", "detail": f"distractor {item % 2}"}
        return {**fields, "metrics": {"miss": float(item < 9)}}

    curve = only(grid(X, outcome, [1000], 40))
    levels = {(row.factor, row.level): row.score for row in curve.by_factor}
    assert levels[("similarity", "0.17 or less")] == 0.5
    assert levels[("similarity", "over 0.17")] == 1
    assert {factor for factor, _ in levels} == {"similarity", "hops"}
    assert curve.by_length[0].metrics == {"miss": 0.25}
    assert curve.position.by_depth[0].metrics == {"miss": 0.25}
    assert curve.distractors == {"distractor 0": 5, "distractor 1": 4}
    assert (curve.unanswerable.abstained, curve.unanswerable.invented) == (3, 1)


def test_labels_show_what_differs_and_the_bare_model_is_first():
    setups = [
        setup(strategy="reorder", model_settings={"base_url": "http://a", "params": {"top_p": 1}}),
        setup(model_settings={"base_url": "http://a", "params": {"top_p": 1}}),
        setup(model_settings={"base_url": "http://b", "params": {"top_p": 1}}),
    ]
    result = summarize(trial(of, 0, 1000) for of in setups)
    assert [curve.label for curve in result.curves] == [
        "bare model · base_url=http://a",
        "bare model · base_url=http://b",
        "reorder · base_url=http://a",
    ]
    seeds = summarize(trial(setup(seed=seed), 0, 1000) for seed in (1, 2))
    assert [curve.label for curve in seeds.curves] == ["seed 1", "seed 2"]


def test_the_standard_suite_has_one_length_for_each_ability():
    tasks = {"needle": perfect, "uuid-chain": rotting(3000), "needle-semantic": rotting(12_000)}
    rows = [row for task in tasks for row in grid(setup(task=task, suite="standard"), tasks[task])]
    result = summarize(rows)
    assert [curve.label for curve in result.curves] == ["literal", "multi-hop", "semantic"]
    assert "The first to fall is multi-hop" in result.verdict


def test_retain_moves_the_limit_and_is_checked():
    rows = grid(X, rotting(5600))
    assert only(rows, retain=0.5).effective_length.tokens > 2 * only(rows).effective_length.tokens
    with pytest.raises(InputError, match="between 0 and 1"):
        summarize(rows, retain=85)


def test_no_trials_is_no_verdict():
    result = summarize([trial(X, 0, 500, kind="probe")], notes=["The budget is spent."])
    assert (result.curves, result.usage.calls, result.notes) == ((), 1, ("The budget is spent.",))
    assert "No verdict" in result.verdict


OUTCOME = st.sampled_from(["correct"] * 6 + ["wrong", "partial", "empty", "truncated", "error"])


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(LENGTHS), st.tuples(OUTCOME, st.lists(OUTCOME, max_size=6))))
def test_no_verdict_is_reliable_past_what_was_scored(plan):
    of = setup(simulated=True)
    rows = [
        trial(of, item, length, outcome)
        for length, (usual, rest) in plan.items()
        for item, outcome in enumerate([usual] * 12 + rest)
    ]
    result = summarize(rows)
    json.dumps(result.to_dict(), allow_nan=False)
    for curve in result.curves:
        assert "simulated" in curve.verdict
        assert "None" not in curve.verdict
        assert sum(row.attempted for row in curve.by_length) == len(rows)
        assert ("reliable" in curve.verdict) == (curve.reliable_to is not None)
        if curve.reliable_to:
            assert all(row.in_fit for row in curve.by_length if row.length <= curve.reliable_to)
            for fit in filter(None, [curve.effective_length, curve.effective_length_strict]):
                assert curve.reliable_to <= fit.low


def test_calls_that_all_fail_past_a_length_point_to_the_server():
    step = summarize(grid(X, beyond(4000, "error"))).next_step
    assert step.startswith("Every call failed from 8,000 tokens on")


def test_more_samples_are_not_advised_once_questions_repeat():
    rows = [row for depth in range(4) for row in grid(X, perfect, items=2, depth=depth)]
    assert summarize(rows).next_step.startswith("Add questions")


def test_the_advised_strategy_stays_under_the_advised_length():
    step = summarize(grid(X, beyond(500, "wrong"), [500, 16000])).next_step
    assert "under 500 tokens" in step
    assert "budget=350" in step


@pytest.mark.parametrize("difficulty", ["easy", "usual", "hard"])
def test_a_harder_task_is_advised_by_the_tasks_traits_and_not_its_name(difficulty):
    own = {"task": "mine", "traits": Traits(difficulty=difficulty)}
    short_of_window = summarize(grid(setup(**own), perfect)).next_step
    assert ("--task records" in short_of_window) == (difficulty == "easy")
    at_window = summarize(grid(setup(**own, window=33_000), perfect)).next_step
    assert ("--task records" in at_window) == (difficulty != "hard")


def test_no_model_scores_best_where_all_fail_at_the_working_length():
    def falls(item, length):
        return "correct" if length < 8000 else "wrong"

    rows = [row for name in "ab" for row in grid(setup(model=name), falls, items=20)]
    verdict = summarize(rows).verdict
    assert "scores best" not in verdict
    assert "reliable to at least" in verdict


@pytest.mark.parametrize(("lost", "counted"), [("truncated", "as wrong"), ("error", "as right")])
def test_a_failed_bar_says_how_the_unscored_trials_were_counted(lost, counted):
    rows = grid(setup(), lambda item, _: "wrong" if item % 5 else lost, [1000], items=30)
    verdict = summarize(rows, min_score=0.8).verdict
    assert "falls short" in verdict
    assert f"count {counted}" in verdict


def test_summaries_that_overlap_leave_garbage_collection_on():
    def rows(started, may_end):
        started.set()
        assert may_end.wait(10)
        yield from ()

    before = gc.isenabled(), gc.get_threshold()
    calls = []
    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            started, may_end = Event(), Event()
            calls.append((pool.submit(summarize, rows(started, may_end)), may_end))
            assert started.wait(10)
        for running, may_end in calls:
            may_end.set()
            running.result()
    assert (gc.isenabled(), gc.get_threshold()) == before
