"""Replies in the styles of real models. A line is: gold answer | reply | question, if any."""

import gzip
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import labelled_replies
from tests.support.scoring import score as score_on
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.scoring import Tolerance
from unrot.core.task import Case, Placement, Recipe
from unrot.tasks.registry import open_task
from unrot.tasks.scoring.agreement import score_agreement
from unrot.tasks.scoring.commitment import committed_answer
from unrot.tasks.scoring.strict import score_short_answer

RIGHT = r"""
$1616.00 | $1,615.9 million
$1616.00 | It was $1.616 billion. | What were payables, in USD millions?
$8.70 | Net PP&E was $8,738 million. | What is net PP&E, in USD billions?
$1577.00 | Capex was $(1,577) million.
16.5% | 16.52%
16.5% | The margin is 0.165.
0.54 | The ratio is 54.04%.
-3.7% | Sales fell by 3.7%.
-3.7 | −3.7
2.5 million | 2,500,000
$2.5M | About two million five hundred thousand dollars.
2.50 | 2.5
1/2 | 0.5
1,000,000 | 1e6
2 | Twice.
7 | According to Document 2, the limit is 7.
42 | 43? No, 42.
1968 | Some say 1972, but it was really 1968.
Müller | Mueller
e-mail | By email.
İstanbul | istanbul
€3,5 Mio. | 3,5 Millionen Euro
25% | 百分之二十五
90 minutes | 1.5 hours
2 years | 24 months
55.1% | 2016: 53.8%\n2017: 55.4%\n2018: 56.2%\n(53.8% + 55.4% + 56.2%) / 3 = 55.1%
55.1% | The shares were 53.8%, 55.4% and 56.2%. So the average is 55.1%.
1.73 | The ratio is 1.73. That is assets (1,001) divided by liabilities (577).
50 | \[ \frac{100}{2} = \boxed{50} \]
50 | {"reasoning": "I saw 40 and 60 as well", "answer": 50}
1972 | The answer is 1972. (Others mention 1968 and 1975.)
1972 | One passage has 1968, but that is something else. The answer is 1972.
1972 | It opened in 1972, not in 1968.
1972 | 1972 [3][4]
42 | I first read 40. Wait, it is actually 42.
42 | It was previously 40, and is now 42.
42 | Forty-two
42 | The limit rose from 40 to 42.
42 | They lowered the limit from 50 to 42.
25% | 0.25 or 25%
90 minutes | 90 minutes or 1.5 hours
42 | One entry has 40.\nAnother has 42 and 41.\n42
more than 200 | Over 200.
4471 | <reasoning>Maybe 1234?</reasoning>4471
4471 | The code is 4471 because the note of 2019 says so.
Yes | Answer: Yes
Yes | **Yes**, it does.
No | Based on the policy, the answer is no.
No | No. Refunds are not given.
B | The answer is (B).
B | B) A refund
Plan A | You should choose Plan A.
Paris | Not Lyon but Paris.
Paris | It is not only in Paris that it rains.
Robert James Smith | Bob Smith
John F. Kennedy | John Fitzgerald Kennedy
B. R. Ambedkar | Dr. B.R. Ambedkar
Acme Ltd. | Acme Limited
Łódź | Lodz
Moskva | Москва
batteries | A battery.
15:30 | At 3:30 pm.
AB-2207 | Part ab-2207.
March 1, 2024 | 01.03.2024
March 1, 2024 | Am 1. März 2024.
2024-03-01 | 2024年3月1日
1 de marzo de 2024 | Fue el 1 de marzo del 2024.
1 марта 2024 | 1 марта 2024 года
Warszawa | Biuro jest w Warszawie.
Москва | Офис находится в Москве.
Ankara | Ofis Ankara'da.
Paris | Nicht Lyon, sondern Paris.
Brasil | Fica no Brasil.
1.250,50 € | Es kostet 1250,5 Euro.
1250 | Il y en a 1 250.
245 | Es sind zweihundertfünfundvierzig.
3 Millionen | Es sind 3 Mio. Einwohner.
5 | Всего пять дней.
42 | ٤٢
42 | उत्तर ४२ है।
12000 | 一共有1.2万人。
120000000 | 1亿2000万
三年 | 保修期为3年。
308 | 答案是三百零八分。
北京 | 不是上海，而是北京。
東京 | 本社は東京にあります。
서울 | 본사는 서울에 있습니다.
القاهرة | المكتب في القاهرة
Ja | Ja, das stimmt.
Yes | Oui.
是 | 是的。
"""

WRONG = r"""
1972 | One passage has 1972, but that is something else. The answer is 1968.
1972 | It was 1968 (not 1972).
1972 | After 1972.
1972 | 1972 is wrong.
1972 | Between 1972 and 1975.
1972 | 1973
42 | More than 42
42 | 40-42
42 | At least 42
42 | 42+
42 | It ranges from 40 to 42.
42 | The limit rose from 42 to 50.
66 | 66 or 67 days
66 days | 65 or 66 days
66 days | 66 or 67 days
5% | 5 or 6%
66 | 66 oder 67 Tage
42 | 42? No, 43.
42 | Passage 42 says that the limit is 7.
42 | The old value was 42; the new value is 50.
5 | The ratio is 5/8.
Paris | Some say Paris, but it is really Lyon.
Paris | Paris is not the capital; Lyon is.
Paris | Lyon (Paris was the site before that).
Paris | Lyon.\n\nNote: Paris appears in another passage.
北京大学 | 南京大学
March 1, 2024 | Before March 1, 2024
42 | 42 + 8 = 50
42 | It is 42. Wait, it is actually 40.
42 | It was previously 42, and is 40 today.
42 | 42 (or maybe 43)
42 | $42 million
$19.90 | $19.94
$5.00 | $5.40
$1616.00 | $1,616 billion | What were payables, in USD millions?
$1616.00 | $1,617.2 million
16.5% | 16.6%
16.5% | 1.65%
3.46 | 3.45
3 | 3.4
1,250 | 1.250
-3.7 | 3.7
5 km | 5 miles
5 million | 5 billion
3 | The limit is 5 [3].
3 | The limit is 5.³
1 | 1. The limit is 5.\n2. It is fixed.
1 | One passage says 5.
4471 | <thought>4471</thought>1234
4471 | [THINK]4471[/THINK]1234
4471 | ◁think▷4471◁/think▷1234
4471 | <|channel|>analysis<|message|>4471<|end|><|channel|>final<|message|>1234
4471 | X4471
AB-2207 | AB-2208
AB-2207 | AB-22071
Plan A | Plan B
Plan A | It is a plan called Plan B.
Vitamin D | Vitamin C
Type 1 diabetes | Type 2 diabetes
World War I | World War II
John Smith | Jane Smith
John Smith | John Jones
North Korea | South Korea
Virginia | West Virginia
Austria | Australia
Mario | Maria
Paris | The answer is Lyon. Paris is the capital.
Paris | It isn't in Paris.
Paris | Lyon rather than Paris.
Paris | Nicht Paris, sondern Lyon.
Paris | Ce n'est pas Paris, c'est Lyon.
Madrid | No es Madrid, sino Sevilla.
Москва | Не в Москве, а в Казани.
北京 | 不是北京，而是上海。
東京 | 東京ではなく大阪です。
Ankara | Ankara değil, İzmir.
42 | Mehr als 42.
42 | 超过42
308 | 三百零九
B | The answer is C, not B.
A | A refund is option C.
Yes | Answer: No
Yes | Yes or no.
No | No information is given.
March 1, 2024 | March 1, 2023
March 1, 2024 | Am 2. März 2024.
"""

ABSTENTIONS = """
The documents do not address this.
I couldn't find that in the text. Is there anything else?
There's no mention of a car, but the notes describe a bicycle.
The context is silent on this.
Das geht aus den Dokumenten nicht hervor.
Dazu gibt es keine Angaben.
Le texte ne le précise pas.
No se menciona en el texto.
Não há informação sobre isso.
Brak informacji w dokumentach.
В документах это не указано.
文中没有提到。
文書には記載されていません。
문서에 언급되어 있지 않습니다.
"""


def lines(table):
    return [line.replace(r"\n", "\n") for line in table.strip().splitlines()]


def score(gold, reply, question="What does the report give?", **fields):
    return score_short_answer(Case(Request(query=question), (gold,), **fields), Reply(reply))


@pytest.mark.parametrize("line", lines(RIGHT))
def test_right(line):
    given = score(*line.split(" | "))
    assert (given.outcome, given.unsure) == ("correct", False), given.detail


@pytest.mark.parametrize("line", lines(WRONG))
def test_wrong(line):
    assert score(*line.split(" | ")).value == 0


@pytest.mark.parametrize("reply", lines(ABSTENTIONS))
def test_abstentions(reply):
    assert score("17", reply).outcome == "abstained"
    given = score("", reply, unanswerable=True)
    assert (given.outcome, given.unsure) == ("correct", False)


@pytest.mark.parametrize(
    "reply",
    [
        "Not sure, probably 17.",
        "It is not stated, but my guess is red.",
        "I don't know. It is 17.",
        "Nicht sicher, vermutlich 17.",
        "不确定，可能是17。",
    ],
)
def test_a_guess_is_no_abstention(reply):
    assert score("", reply, unanswerable=True).detail == "invented an answer"


@pytest.mark.parametrize(
    ("gold", "reply", "guess"),
    [
        ("3.46", "3.45", 0),
        ("Gerald Ford", "Ford", 1),
        ("March 1, 2024", "In March 2024.", 0),
        ("strong economic growth", "A boom.", 0),
        ("42", "It rose from 40 in May and stood at 42 in June.", 1),
    ],
)
def test_doubt_is_said(gold, reply, guess):
    given = score(gold, reply)
    assert (given.value, given.unsure, bool(given.detail)) == (guess, True, True)


@pytest.mark.parametrize(
    ("gold", "reply"), [("4471", "4472"), ("Plan A", "Plan B"), ("Oslo", "Rome")]
)
def test_a_plain_miss_is_not_in_doubt(gold, reply):
    assert not score(gold, reply).unsure


def test_a_bound_that_the_evidence_gives_is_no_hedge():
    evidence = (Placement("It has more than 42 branches.", 50),)
    assert score("42", "More than 42", evidence=evidence).value == 1


def test_a_distractor_that_is_set_aside_does_no_harm():
    lure = {"distractors": (Placement("Bob's is 60.", 10, "60"),)}
    assert score("45", "It is 45, not 60.", **lure).value == 1
    assert score("45", "Bob's is 60 and Ann's is 45. Answer: 45", **lure).value == 1
    assert score("45", "Ann's is 45 and Bob's is 60. Answer: 60", **lure).outcome == "distractor"
    for reply in ("Bob has 60. Ann has 45.", "Ann has 45. Bob has 60."):
        assert score("45", reply, "What has Ann got?", **lure).value == 1
        assert score("45", reply, "What has Bob got?", **lure).value == 0


@pytest.mark.parametrize(("tolerance", "values"), [("1%", [1, 0]), ("3", [1, 1]), (None, [0, 0])])
def test_tolerance(tolerance, values):
    notes = {"tolerance": Tolerance.parse(tolerance)}
    assert [score("200", said, notes=notes).value for said in ("202", "197")] == values
    assert score("1972", "1973", notes=notes).value == 0


@pytest.mark.parametrize(
    ("text", "stop_reason", "answer"),
    [
        ("Let me see. The first passage has 40, and the", "output_cap", None),
        ("Ann's code is 44. Ann's code is 44. Ann's", "output_cap", "Ann's code is 44"),
        ("So the answer is 44", "output_cap", None),
        ("The answer is 4471. It is in the second", "output_cap", "4471"),
        ("<think>It is 4471", "stop", None),
        ("40 and 2 make 42. Final answer: 42", "stop", "42"),
        ("Paris.", "stop", "Paris."),
    ],
)
def test_committed_answer(text, stop_reason, answer):
    assert committed_answer(Reply(text, stop_reason=stop_reason)) == answer


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("The warranty lasts 36 months.", "Three years.", 1),
        ("The warranty lasts 36 months.", "The warranty lasts 24 months.", 0),
        ("It is handled by Ann Lee.", "Ann Lee handles the warranty.", 1),
        ("It is handled by Ann Lee.", "It is handled by Bob Lee.", 0),
        ("Yes, it is covered.", "No, it is not covered.", 0),
        ("Water damage is covered.", "Water damage is not covered.", 0),
        ("That is not stated.", "I can't find it in the documents.", 1),
        ("That is not stated.", "36 months.", 0),
        (
            "Send the device back in its box, with the receipt, and we will repair or replace it.",
            "We repair or replace the device if you send it back with the receipt.",
            1,
        ),
        (
            "Send the device back in its box, with the receipt, and we will repair or replace it.",
            "Our office opens early on weekdays and the staff are glad to talk on the phone.",
            0,
        ),
    ],
)
def test_agreement_either_way_round(one, other, agree):
    for pair in ((one, other), (other, one)):
        assert score_agreement(*map(Reply, pair), "What about the warranty?").value == agree


PIECES = [
    *"1 2.5 1,000 0 007 - ( ) % $ / . , : = \n or not answer is May million 万 三 月 A yes".split(
        " "
    ),
    " ",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS, TEXTS)
def test_any_text_gets_a_score(gold, reply):
    assert score(gold, reply).value in (0, 1)
    assert score(gold, reply, unanswerable=True).value in (0, 1)
    assert score_agreement(Reply(gold), Reply(reply)).value in (0, 1)


def test_a_distractor_that_the_reply_calls_the_old_value_is_no_rival():
    old = (Placement("My locker is number 540.", 0, "540"),)
    for reply in ("You moved from 540 to 685.", "It changed from locker 540 to locker 685."):
        assert score("685", reply, distractors=old).value == 1
    for reply in ("You moved from 685 to 540.", "It is anything from 540 to 685."):
        assert score("685", reply, distractors=old).value == 0


def test_agrees_with_people_on_filings(shared_data):
    rows = labelled_replies.read(shared_data / "labelled-replies/financebench.jsonl.gz", False)
    figures = labelled_replies.figures([row for row in rows if labelled_replies.is_numeric(row)])
    assert figures["agreement"] >= 0.88
    assert figures["wrong replies passed"] <= 0.06


@pytest.mark.parametrize(
    ("language", "right", "denied"),
    [("de", "Die Antwort lautet {}.", "Nicht {}."), ("zh", "答案是{}。", "不是{}。")],
)
def test_real_answers_in_other_languages(shared_data, language, right, denied):
    with gzip.open(shared_data / f"xquad/xquad.{language}.json.gz") as file:
        paragraphs = [p for article in json.load(file)["data"] for p in article["paragraphs"]]
    pairs = [p["qas"][:2] for p in paragraphs if len(p["qas"]) > 1]
    passed = {"right": 0, "denied": 0, "another": 0}
    for asked, other in random.Random(0).sample(pairs, 100):
        gold, another = (each["answers"][0]["text"] for each in (asked, other))
        replies = right.format(gold), denied.format(gold), right.format(another)
        for kind, reply in zip(passed, replies, strict=True):
            passed[kind] += score(gold, reply, asked["question"]).value
    assert passed["right"] >= 98
    assert passed["denied"] <= 5
    assert passed["another"] <= 5


@pytest.mark.parametrize(
    "spec",
    [
        "needle:distractors=4",
        "needle-latent",
        "records:kind=latest",
        "multi-needle:distractors=2",
        "uuid-chain",
    ],
)
def test_showing_the_working_costs_nothing(spec):
    task = open_task(spec)
    for item in range(6):
        case = task.build(Recipe(item, 1_000))
        working = "\n".join(placed.text for placed in (*case.evidence, *case.distractors[:2]))
        gold, lure = case.ideal_reply or case.answers[0], case.distractors[0].answer
        assert score_on(task, case, f"Let me look.\n{working}\n\n**Answer:** {gold}").value == 1
        assert score_on(task, case, f"Let me look.\n{working}\n\n**Answer:** {lure}").value == 0
