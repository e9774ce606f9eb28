import pytest

import unrot
from unrot.models.fake import SimulatedCurve


def test_the_simulated_curve_holds_where_items_share_their_question_and_answer():
    result = unrot.measure(
        model="fake:effective=500", task="classify", lengths=[1000], samples=100, out="run"
    )
    [row] = result.curves[0].by_length
    assert row.score == pytest.approx(SimulatedCurve(effective=500).accuracy(1000), abs=0.12)
