"""From settings to the curves that they ask for."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from unrot.core.backend import Backend
from unrot.core.errors import InputError
from unrot.core.imports import import_object, is_users_own, name_of, source_digest
from unrot.core.reply import Strategy
from unrot.core.task import Inputs, Task, TrafficSource
from unrot.core.trial import Setup, Sharing
from unrot.experiment.cells import Arm
from unrot.experiment.plan import Group
from unrot.experiment.store import Store
from unrot.session.settings import Settings
from unrot.tasks.corpus import user_documents
from unrot.tasks.registry import SUITES, members_of, open_task, split_task_spec, task_names

_FEWEST_TO_PACK = 50
_OF_QUESTIONS = ("columns", "as_is", "search")  # settings that are options of the questions task


def open_groups(
    settings: Settings, inputs: Inputs, backend: Backend, judge: Backend | None
) -> list[Group]:
    strategies = _strategies(settings.strategies)
    groups: dict[str, Group] = {}
    swept = {name.replace("-", "_") for name in settings.sweep or {}}
    for name, task, suite in _tasks(settings, inputs):
        if task.needs_judge and judge is None:
            raise InputError(f"Task {name} is graded by a model here. Name one with --judge.")
        setup = Setup(
            model=backend.spec,
            model_settings=backend.settings,
            task=name,
            task_version=task.version,
            task_options=task.model_dump(mode="json", exclude_defaults=True),
            swept=task.model_dump(mode="json", include=swept),
            judge=judge.spec if judge else None,
            seed=settings.seed,
            system=inputs.system,
            template=inputs.template,
            max_output_tokens=settings.max_output_tokens,
            inputs_digest=inputs_digest(task),
            sharing=_sharing(settings, task, backend),
            docs=str(inputs.docs.resolve()) if inputs.docs else None,
            questions=str(inputs.questions.resolve()) if inputs.questions else None,
            encoding=inputs.encoding,
            reader_version=inputs.reader_version,
            as_is=task.as_is_length is not None,
            traffic=_stored(inputs.traffic) if task.traits.reads_traffic else None,
            suite=suite,
            traits=task.traits_of_run,
            tokenizer=backend.tokenizer.name,
            window=backend.window,
            engine=backend.engine,
            simulated=backend.simulated,
            chance=task.chance,
            retain=settings.retain,
        )
        bare = Arm(setup, task)
        groups.setdefault(setup.key(), [bare, *(arm_with(bare, *each) for each in strategies)])
    if inputs.questions and not any(_may_read_questions(bare.task) for bare, *_ in groups.values()):
        inputs.warn("--questions is not used: this --task makes its own. Drop --task to ask yours.")
    if inputs.traffic and not any(bare.setup.traffic for bare, *_ in groups.values()):
        inputs.warn("--traffic is not used by this --task. Drop --task to measure on your logs.")
    if inputs.docs and all(bare.setup.traffic for bare, *_ in groups.values()):
        inputs.warn("--docs is not used: logged requests are padded with the logs' own text.")
    return list(groups.values())


def _stored(source: TrafficSource | None) -> dict[str, object] | None:
    if source is None:
        return None
    redact = source.redact
    if callable(redact):
        redact = ":".join(getattr(redact, name, "") for name in ("__module__", "__qualname__"))
    elif redact and (file := Path(redact.rpartition(":")[0]).expanduser()).is_file():
        redact = f"{file.resolve()}:{redact.rpartition(':')[2]}"
    return {
        "path": str(source.path.resolve()),
        "tools": source.tools and str(source.tools.resolve()),
        "redact": redact,
        "shortest_length": source.shortest_length,
    }


def _may_read_questions(task: Task) -> bool:
    return task.traits.reads_questions or is_users_own(type(task))


def arm_with(bare: Arm, strategy: Strategy, label: str | None) -> Arm:
    from unrot.strategies.registry import latest_version

    steps = getattr(strategy, "steps", [strategy])
    from_files = [step for step in steps if ".py:" in str(getattr(step, "name", ""))]
    setup = bare.setup.model_copy(
        update={
            "strategy": strategy.spec,
            "strategy_label": label,
            "strategy_version": latest_version(strategy),
            "strategy_digest": "".join(source_digest(type(step)) for step in from_files),
        }
    )
    return replace(bare, setup=setup, strategy=strategy)


def as_begun(arms: Sequence[Arm], store: Store) -> list[Arm]:
    """An arm that the run began with version 1 of its strategy goes on with that version."""
    if all(arm.setup.strategy_version == 1 for arm in arms):
        return list(arms)
    from unrot.strategies.registry import as_version_1, latest_version

    stored = store.curves()

    def begun(arm: Arm) -> Arm:
        if not arm.strategy or arm.setup.strategy_version == 1 or arm.key in stored:
            return arm
        older = as_version_1(arm.strategy)
        spec = older.spec.replace(",version=1", "").replace(":version=1,", ":")
        named = {"strategy": spec, "strategy_version": 1}
        setup = arm.setup.model_copy(update=named)
        if latest_version(older) > 1 or setup.key() not in stored:
            return arm
        arm.task.inputs.warn(
            "This run was begun with version 1 of its strategy, and goes on with it. "
            "To measure the current version, give another --out."
        )
        return replace(arm, setup=setup, strategy=older)

    return [begun(arm) for arm in arms]


def inputs_digest(task: Task) -> str:
    """Changes with the documents, the questions, a data file, or the user's own code."""
    inputs = task.inputs

    def of_documents() -> str:
        sha = hashlib.sha256()
        for document in user_documents(inputs):
            sha.update(document.render().encode(errors="replace") + b"\0")
        return sha.hexdigest()

    parts = [inputs.shared("documents digest", of_documents)] if inputs.docs else []
    for source in (inputs.questions, getattr(task, "data", None)):
        if isinstance(source, str | Path) and Path(source).is_file():
            with Path(source).open("rb") as file:
                parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    if inputs.encoding and inputs.questions:
        parts.append(inputs.encoding)
    if search := getattr(task, "search", None):
        parts.append(source_digest(import_object(search) if isinstance(search, str) else search))
    if task.user_code:
        parts.append(source_digest(task.user_code))
    if task.traits.reads_traffic:
        from unrot.tasks.traffic.logs import logs_digest

        parts.append(logs_digest(task))
    if is_users_own(type(task)):
        parts.append(source_digest(type(task)))
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:16] if parts else ""


def _sharing(settings: Settings, task: Task, backend: Backend) -> Sharing:
    if settings.sharing == "context" and task.packing == "never":
        raise InputError(f"Items of task {task.name} cannot share a context. Try --sharing filler.")
    if settings.sharing == "context" and task.packing == "optional":
        task.inputs.warn(
            "Five items share each context. Several planted facts make another, often harder, task "
            "than one does: compare these scores only with others from --sharing context."
        )
    if settings.sharing != "auto":
        return settings.sharing
    # Trials that share a context count for less, which a small set of questions cannot afford.
    has_many = task.item_count is None or task.item_count >= _FEWEST_TO_PACK
    worth_it = backend.paid and backend.caches and has_many
    return "context" if worth_it and task.packing == "natural" else "none"


def _strategies(given: Sequence[object]) -> list[tuple[Strategy, str | None]]:
    if not given:
        return []
    from unrot.strategies import parse_strategy

    found: dict[str, tuple[Strategy, str | None]] = {}
    for each in given:
        strategy = parse_strategy(each) if isinstance(each, str) else each
        if isinstance(strategy, type):
            raise InputError(f"Give a strategy as an object, such as {strategy.__name__}(...).")
        if not isinstance(strategy, Strategy):
            raise InputError(f"{each!r} is not a strategy: it needs a `spec` to be stored under.")
        found.setdefault(strategy.spec, (strategy, each if isinstance(each, str) else None))
    return list(found.values())


def _tasks(settings: Settings, inputs: Inputs) -> Iterator[tuple[str, Task, str | None]]:
    """Each with the name that opens it again, and its suite."""
    usual = "questions" if inputs.questions else "traffic" if inputs.traffic else "needle"
    for given in settings.task or [usual]:
        for variant in _variants(settings):
            kind = given if isinstance(given, type) else type(given)
            if issubclass(kind, Task):
                name = kind.name if kind.name in task_names() else name_of(kind)
                own = {} if given is kind else given.model_dump(exclude_defaults=True)
                yield name, open_task(kind, inputs, {**own, **variant}), None
                continue
            name, listed = _name_and_options(given)
            # Swept members are compared as plain tasks: a suite's figures would pool the values.
            suite = name if name in SUITES and not settings.sweep else None
            for member, options in members_of(name, {**listed, **variant}):
                yield member, open_task(member, inputs, options), suite


def _name_and_options(task: object) -> tuple[str, Mapping[str, object]]:
    if isinstance(task, str):
        return split_task_spec(task)
    if not isinstance(task, Mapping) or not isinstance(task.get("type"), str):
        raise InputError(
            f"A task is a name, a Task object, or options beside `type: NAME`, not {task!r:.80}."
        )
    options = {str(k).replace("-", "_"): value for k, value in task.items() if value is not None}
    return options.pop("type"), options


def _variants(settings: Settings) -> list[Mapping[str, object]]:
    fixed: dict[str, object] = (
        {} if settings.distractors is None else {"distractors": settings.distractors}
    )
    sweep = {key.replace("-", "_"): values for key, values in (settings.sweep or {}).items()}
    fixed |= {name: value for name in _OF_QUESTIONS if (value := getattr(settings, name))}
    if settings.filler == "nearest":
        fixed["filler"] = settings.filler
    if settings.top_k:
        sweep["top_k"] = sorted(settings.top_k)
    return [
        {**fixed, **dict(zip(sweep, values, strict=True))}
        for values in itertools.product(*sweep.values())
    ]
