"""Which cells a results file has no answer for yet, whichever tool began it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from pydantic import ValidationError

from unrot.core.trial import Setup
from unrot.experiment.cells import Arm, Cell
from unrot.formats.results.imported import int_hash
from unrot.formats.results.niah_rows import FILLER, NiahRow, cell_recipe, read_niah_rows
from unrot.niah.sweep import NiahSweep, Place
from unrot.tasks.niah.tasks import NiahTask


class RemainingCells:
    """The cells still to ask. Unlike in niah, rows of another task or request do not count."""

    def __init__(
        self,
        sweep: NiahSweep,
        task: NiahTask,
        arms: Sequence[Arm],
        base_url: str | None,
        warn: Callable[[str], None],
    ) -> None:
        self._sweep, self._task, self._arms = sweep, task, arms
        self._answers = Counter[tuple[str | None, Place]]()
        asked = sweep.asked(task, cell_recipe(1, 0.0, None, 0), None)
        self._sample = NiahRow.model_validate(asked | {"status": "ok"})
        by_name = {sweep.run_name(arm.setup.strategy): arm.setup for arm in arms}
        others = 0
        for row in read_niah_rows(sweep.path, []) if sweep.path.is_file() else ():
            setup = by_name.get(row.run_name)
            if setup is None or row.model_id != sweep.model_id or row.status != "ok":
                continue
            if not self._is_same_config(row, setup):
                others += 1
                continue
            place = row.context_length, row.target_depth_percent, row.seed
            self._answers[setup.strategy, place] += 1
            if row.unrot and row.base_url != base_url:
                warn(
                    f"Some rows of {sweep.model_id} came from another address "
                    f"({row.base_url or 'the provider itself'}), and count as the same model's. "
                    "If it was another, give this one its own id."
                )
        if others:
            warn(
                f"{sweep.path} has {others:,} rows of run {sweep.config.run_name} with another "
                "task, haystack or request. They are kept, but answer no cell of this config: "
                "change run_name to keep the two apart."
            )

    def __iter__(self) -> Iterator[Cell]:
        for place, repeat in self._sweep.places():
            for arm in self._arms:
                answers = self._answers[arm.setup.strategy, place]
                if not self._sweep.config.runner.resume:
                    yield self._cell(arm, place, answers + repeat)
                elif repeat >= answers:
                    yield self._cell(arm, place, repeat)

    def _cell(self, arm: Arm, place: Place, repeat: int) -> Cell:
        """Repeats of one prompt are a cluster, as among the rows that niah wrote."""
        recipe = cell_recipe(*place, repeat)
        prompt = [recipe.length, recipe.depth, self._task.puzzle_of(recipe).expected]
        return Cell(arm, recipe, int_hash(*prompt, *filter(None, [self._task.start_of(recipe)])))

    def _is_same_config(self, row: NiahRow, setup: Setup) -> bool:
        if row.config_digest != self._sample.config_digest:
            return False
        if row.unrot is None:
            return not (setup.system or setup.template)
        # If the essays have gone missing, the rows made with them still count as done.
        ignored = ["inputs_digest"] if self._sample.haystack["type"] == FILLER else []
        try:
            stored = Setup.model_validate(row.unrot.get("setup"))
        except ValidationError:
            return False
        return stored.key(*ignored) == setup.key(*ignored)
