"""The report in a real browser."""

import shutil
from pathlib import Path

import pytest

from tests.support.trials import beyond, call, grid, perfect, rotting, setup, trial
from unrot.analysis.summary import summarize
from unrot.report.html import write_html

X = setup()
HOSTILE = "</title></svg><script>window.hit=1</script><img src=x onerror=hit=1>\"'&{{7*7}}`"


def agent(item, length):
    steps = [
        {"context_tokens": 900, "action": "search(locker)", "removed": [], "note": ""},
        {"context_tokens": length, "action": "answer", "removed": ["result 1"], "note": "lost it"},
    ]
    ending = "gave_up" if length > 4000 else "correct"
    outcome = "abstained" if length > 4000 else "correct"
    return {"outcome": outcome, "details": {"steps": steps, "ending": ending}}


def hostile():
    texts = dict.fromkeys(["question", "evidence", "reply", "detail", "served_by"], HOSTILE)
    step = {"context_tokens": HOSTILE, "action": HOSTILE, "removed": HOSTILE, "note": HOSTILE}
    named = dict.fromkeys(["model", "task", "docs", "engine", "judge"], HOSTILE)

    def outcome(item, length):
        extras = {"factors": {HOSTILE: HOSTILE * (item % 2)}, "metrics": {HOSTILE: 1.0}}
        return {"outcome": "distractor" if item % 3 else "correct", **extras}

    rows = grid(setup(**named), outcome, items=6, expected=[HOSTILE], **texts)
    details = {"steps": [step], "ending": HOSTILE}
    return rows + grid(setup(**named, strategy=HOSTILE), outcome, items=6, details=details, **texts)


def arms():
    arm = grid(setup(strategy="retrieve:budget=1000"), perfect, calls=[call(1000)])
    return grid(X, rotting(5600)) + arm


CASES = {
    "rot": lambda: grid(X, rotting(5600)),
    "flat": lambda: grid(setup(window=None), perfect),
    "truncated": lambda: grid(X, beyond(4000, "truncated")),
    "nothing scored": lambda: grid(X, lambda *_: "error", items=2),
    "one trial": lambda: [trial(X, 0, 1000)],
    "no trial": list,
    "arms": arms,
    "search": lambda: [
        row for n in range(30) for row in grid(X, rotting(5600), [round(256 * 1.2**n)], n % 4 + 1)
    ],
    "suite": lambda: [
        row
        for n in range(10)
        for row in grid(setup(task=f"task-{n}", suite="standard"), rotting(900 * n + 900), items=9)
    ],
    "agent": lambda: grid(setup(simulated=True), agent, items=10),
    "hostile": hostile,
}


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """Opens a case's report, and fails on any request for another resource or any error."""
    page, faults, file = browser.new_page(offline=True), [], Path("report.html").resolve()
    page.on("request", lambda sent: sent.url == file.as_uri() or faults.append(sent.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)

    def open_case(name, width=1280, **options):
        write_html(summarize(CASES[name](), **options), file)
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        return page

    yield open_case
    page.close()
    assert faults == []


def test_every_case_fits_a_phone_and_keeps_its_labels_inside_its_charts(show):
    outside = """[...document.querySelectorAll('svg text')].filter(text => {
        const own = text.getBoundingClientRect(), all = text.closest('svg').getBoundingClientRect();
        return own.left < all.left - 1 || own.right > all.right + 1 || own.bottom > all.bottom + 1;
    }).map(text => text.textContent)"""
    for name in CASES:
        page = show(name, width=375)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
        assert page.evaluate(outside) == [], name
        assert "None" not in page.inner_text("body"), name


def test_the_first_screen_has_the_verdict_the_curve_and_the_next_step(show):
    page = show("rot")
    assert "reliable to about" in page.inner_text("h1")
    for selector in ("h1", ".next", ".hero svg"):
        box = page.locator(selector).bounding_box()
        assert box["y"] + box["height"] < 720
    chart = page.text_content(".hero svg")
    assert "window 128,000" in chart
    assert "85% of baseline" in chart
    text = page.text_content("body")
    for part in ("length and depth", "Outcomes by length", "What is the code of locker", "$3.15"):
        assert part in text


def test_truncation_is_drawn_as_unscored(show):
    assert "not scored: truncated" in show("truncated").text_content(".hero svg")


def test_arms_show_accuracy_against_cost(show):
    page = show("arms")
    chart = page.get_by_role("img", name="Accuracy against cost").text_content()
    assert "retrieve:budget=1000: 100% for $1.00" in chart
    assert "bare model: 68% for $10.50" in chart


def test_an_agents_run_is_shown_step_by_step_and_simulation_is_labelled(show):
    page = show("agent")
    cells = page.locator("tr.noted").first.locator("td").all_inner_texts()
    assert [cell.strip() for cell in cells] == ["2", "8,000", "answer", "result 1", "lost it"]
    assert "10 of 10 gave up" in page.get_by_role("img", name="runs ended").text_content()
    assert all("Simulated model" in text for text in page.locator("svg").all_text_contents())


def test_hostile_text_stays_text(show):
    page = show("hostile", warnings=[HOSTILE], notes=[HOSTILE])
    assert page.evaluate("window.hit") is None
    assert page.locator("script, img").count() == 0
    assert page.locator("dd b").first.inner_text() == HOSTILE
    assert page.locator(".warnings li").first.inner_text() == HOSTILE
