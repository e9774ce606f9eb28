"""A needle that matching words alone will not find."""

from __future__ import annotations

from unrot.core.traits import Traits
from unrot.tasks.needles.facts.kinds import PARAPHRASED
from unrot.tasks.needles.needle import Needle


class NeedleSemantic(Needle):
    """Find one paraphrased fact that shares only a name with the question."""

    name = "needle-semantic"
    traits = Traits()
    phrasings = PARAPHRASED
