"""Find a task by name: built in, from an entry point, or from the user's file."""

from __future__ import annotations

from collections.abc import Mapping

from pydantic import ValidationError

from unrot.core.errors import InputError, explain_invalid
from unrot.core.registry import Registry
from unrot.core.specs import parse_options
from unrot.core.task import Inputs, Task
from unrot.core.traits import Traits

_BUILT_IN = {
    "questions": "unrot.tasks.questions.task:Questions",
    "traffic": "unrot.tasks.traffic.agreement:Traffic",
    "traffic-recall": "unrot.tasks.traffic.recall:TrafficRecall",
    "traffic-replay": "unrot.tasks.traffic.replay:TrafficReplay",
    "needle": "unrot.tasks.needles.needle:Needle",
    "records": "unrot.tasks.records.task:Records",
    "needle-semantic": "unrot.tasks.needles.semantic:NeedleSemantic",
    "needle-latent": "unrot.tasks.needles.latent:NeedleLatent",
    "needle-similarity": "unrot.tasks.needles.similarity:NeedleSimilarity",
    "multi-needle": "unrot.tasks.needles.multi_needle:MultiNeedle",
    "uuid-chain": "unrot.tasks.needles.uuid_chain:UuidChain",
    "repeated-words": "unrot.tasks.benchmark.repeated_words:RepeatedWords",
    "multi-doc-qa": "unrot.tasks.benchmark.multi_doc_qa:MultiDocQa",
    "key-value": "unrot.tasks.benchmark.key_value:KeyValue",
    "chat-memory": "unrot.tasks.benchmark.chat_memory:ChatMemory",
    "coreference": "unrot.tasks.benchmark.coreference:Coreference",
    "graph-walk": "unrot.tasks.benchmark.graph_walk:GraphWalk",
    "monitor": "unrot.tasks.classifying.monitor:Monitor",
    "classify": "unrot.tasks.classifying.classify:Classify",
    "postmortems": "unrot.tasks.needles.postmortems:Postmortems",
    "rule-keeping": "unrot.tasks.agents.rule_keeping:RuleKeeping",
    "episodes": "unrot.tasks.agents.episodes:Episodes",
    "agent-search": "unrot.tasks.agents.agent_search:AgentSearch",
    "ruler-niah-single-1": "unrot.tasks.ruler.niah:NiahSingle1",
    "ruler-niah-single-2": "unrot.tasks.ruler.niah:NiahSingle2",
    "ruler-niah-single-3": "unrot.tasks.ruler.niah:NiahSingle3",
    "ruler-niah-multikey-1": "unrot.tasks.ruler.niah:NiahMultikey1",
    "ruler-niah-multikey-2": "unrot.tasks.ruler.niah:NiahMultikey2",
    "ruler-niah-multikey-3": "unrot.tasks.ruler.niah:NiahMultikey3",
    "ruler-niah-multivalue": "unrot.tasks.ruler.niah:NiahMultivalue",
    "ruler-niah-multiquery": "unrot.tasks.ruler.niah:NiahMultiquery",
    "ruler-vt": "unrot.tasks.ruler.variable_tracking:Vt",
    "ruler-cwe": "unrot.tasks.ruler.aggregation:Cwe",
    "ruler-fwe": "unrot.tasks.ruler.aggregation:Fwe",
    "ruler-qa-1": "unrot.tasks.ruler.qa:Qa1",
    "ruler-qa-2": "unrot.tasks.ruler.qa:Qa2",
}
TASKS = Registry("unrot.tasks", _BUILT_IN)
SUITES = {
    "standard": ["needle", "needle-semantic", "needle:distractors=4", "uuid-chain", "multi-needle"],
    "ruler": [name for name in _BUILT_IN if name.startswith("ruler-")],
}


def task_names() -> list[str]:
    return TASKS.names()


def split_task_spec(spec: str) -> tuple[str, dict[str, str]]:
    """`name:key=value`, where the name may be `file.py:Class` or `module:Class`."""
    if "=" not in spec:
        return spec.strip().rstrip(":"), {}
    name = spec[: spec.index("=")].rpartition(":")[0]
    if not name:
        raise InputError(f"{spec!r}: write a task as name:key=value,key=value.")
    return name.strip(), parse_options(spec[len(name) + 1 :], spec)


def task_class(name: str) -> type[Task]:
    if (found := TASKS.load(name)) is None:
        hint = TASKS.hint(name, *SUITES)
        raise InputError(
            f"There is no task {name!r}.{hint} `unrot tasks` lists them. Options are written as "
            "name:key=value, and a task of your own as file.py:ClassName."
        )
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise InputError(f"{name} is not a subclass of unrot.tasks.Task.")
    if not hasattr(found, "name"):
        raise InputError(f'{name} needs a name. Add a line such as: name = "my-task"')
    return found


def members_of(name: str, options: Mapping[str, object]) -> list[tuple[str, dict[str, object]]]:
    """A suite's tasks, each with those of the options that it has. A task is its only member."""
    if name not in SUITES:
        return [(name, dict(options))]
    members = [split_task_spec(spec) for spec in SUITES[name]]
    has = {task: task_class(task).model_fields for task, _ in members}
    fixed = {option for _, own in members for option in own}
    free = sorted({option for fields in has.values() for option in fields} - fixed)
    for option in options:
        if option not in free:
            why = "the suite sets it" if option in fixed else "unknown option"
            raise InputError(f"suite {name}: {option}: {why}; choose from {', '.join(free)}")
    return [
        (task, {**own, **{key: value for key, value in options.items() if key in has[task]}})
        for task, own in members
    ]


def open_task(
    spec: str | type[Task],
    inputs: Inputs | None = None,
    options: Mapping[str, object] | None = None,
) -> Task:
    name, listed = split_task_spec(spec) if isinstance(spec, str) else (spec.name, {})
    kind = task_class(name) if isinstance(spec, str) else spec
    if not isinstance(kind.traits, Traits):
        raise InputError(f'task {name}: write its traits as in: traits = Traits("aggregation")')
    try:
        task = kind.model_validate({**listed, **(options or {})})
    except ValidationError as error:
        raise InputError(explain_invalid(error, f"task {name}", list(kind.model_fields))) from None
    except TypeError as error:  # an abstract method is missing
        raise InputError(f"task {name}: {error}") from None
    return task.using(inputs or Inputs())
