"""The built-in filler: an endless, seeded archive of one made-up company's documents.

It keeps to operations and finance, and its only bare numbers are years and numbers under 1,000,
so a task whose facts are about anything else cannot find its answers here.
"""

from __future__ import annotations

import random

from unrot.core.request import Document
from unrot.tasks.filler.finance import FINANCIAL_REPORT
from unrot.tasks.filler.meetings import MEETING_NOTES
from unrot.tasks.filler.postmortems import POSTMORTEM
from unrot.tasks.filler.tickets import TICKET

__all__ = ["generate_document"]

_FORMS = (POSTMORTEM, TICKET, MEETING_NOTES, FINANCIAL_REPORT)


def generate_document(seed: int, index: int) -> Document:
    """Document number `index` of an archive: 150 to 450 tokens, and unlike any other in it."""
    # Of a generator's methods, Python promises only that `random()` never changes its sequence.
    draw = random.Random(f"document/{seed}/{index}").random
    return _FORMS[int(draw() * len(_FORMS))].fill(draw, index)
