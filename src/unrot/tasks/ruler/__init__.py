"""RULER's 13 tasks (Hsieh et al., 2024). Each reports RULER's own metric as "ruler"."""

from unrot.tasks.ruler.aggregation import Cwe, Fwe
from unrot.tasks.ruler.niah import (
    NiahMultikey1,
    NiahMultikey2,
    NiahMultikey3,
    NiahMultiquery,
    NiahMultivalue,
    NiahSingle1,
    NiahSingle2,
    NiahSingle3,
)
from unrot.tasks.ruler.qa import Qa1, Qa2
from unrot.tasks.ruler.variable_tracking import Vt

__all__ = [
    "Cwe",
    "Fwe",
    "NiahMultikey1",
    "NiahMultikey2",
    "NiahMultikey3",
    "NiahMultiquery",
    "NiahMultivalue",
    "NiahSingle1",
    "NiahSingle2",
    "NiahSingle3",
    "Qa1",
    "Qa2",
    "Vt",
]
