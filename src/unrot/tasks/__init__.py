"""What a model is asked, and how its replies are scored. Custom tasks start from these names."""

from unrot.core.task import Case, Placement, Recipe, Score, Task
from unrot.core.traits import Traits
from unrot.tasks.haystack import HaystackTask
from unrot.tasks.placing import Fact

__all__ = ["Case", "Fact", "HaystackTask", "Placement", "Recipe", "Score", "Task", "Traits"]
