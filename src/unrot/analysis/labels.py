"""Names for curves: as short as they can be while no two are the same."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from unrot.core.specs import format_spec
from unrot.core.trial import Setup

BARE = "bare model"
_SHARING = {
    "filler": "groups of five items have the same filler",
    "context": "groups of five questions are asked of one context",
}
_ABILITIES = {
    "needle": "literal",
    "needle-semantic": "semantic",
    "uuid-chain": "multi-hop",
    "multi-needle": "aggregation",
}


def model_name(setup: Setup) -> str:
    return f"{setup.model} (simulated)" if setup.simulated else setup.model


def task_name(setup: Setup) -> str:
    options = {**setup.swept, **setup.task_options}
    return format_spec(setup.task, {key: _text(value) for key, value in options.items()})


def strategy_name(setup: Setup) -> str:
    return setup.strategy_label or setup.strategy or BARE


def title(setup: Setup) -> str:
    strategy = f" with {strategy_name(setup)}" if setup.strategy else ""
    return f"{model_name(setup)} on {task_name(setup)}{strategy}"


def label_all(setups: Sequence[Setup], *, ignoring: Sequence[str] = ()) -> list[str]:
    """Each label holds whatever differs between the setups."""
    attributes = [
        {name: text for name, text in _attributes(setup).items() if name not in ignoring}
        for setup in setups
    ]
    names = list(dict.fromkeys(name for each in attributes for name in each))
    main = [name for name in names if name in ("model", "task", "strategy")]
    shown = [name for name in main if len({each[name] for each in attributes}) > 1]
    for name in (name for name in names if name not in main):
        # A minor attribute is shown only if it tells apart curves that would look alike.
        before = {tuple(each.get(part) for part in shown) for each in attributes}
        after = {tuple(each.get(part) for part in [*shown, name]) for each in attributes}
        if len(after) > len(before):
            shown.append(name)
    if "task" in shown and len({setup.task for setup in setups}) == 1 and not setups[0].suite:
        for each in attributes:  # only options differ, so the task's name adds nothing
            each["task"] = each["task"].partition(":")[2] or "default options"
    if not shown:
        return [title(setup) for setup in setups]
    labels = [" · ".join(each[n] for n in shown if n in each) or "default" for each in attributes]
    if max(Counter(labels).values()) > 1:
        return [f"{label} #{number}" for number, label in enumerate(labels, 1)]
    return labels


def settings(setup: Setup) -> tuple[tuple[str, str], ...]:
    """What a reader needs to know what was measured."""
    listed = {
        "Model": model_name(setup),
        "Model settings": ", ".join(_flatten(setup.model_settings).values()),
        "Engine": setup.engine,
        "Task": task_name(setup),
        "Strategy": setup.strategy,
        "Documents": setup.docs,
        "Questions": setup.questions,
        "Judge": setup.judge,
        "Sharing": _SHARING.get(setup.sharing),
        "Seed": None if setup.source else str(setup.seed),
        "Results from": setup.source,
    }
    return tuple((name, text) for name, text in listed.items() if text)


def _ability(setup: Setup) -> str | None:
    if setup.suite != "standard":
        return None
    has_distractors = setup.task == "needle" and setup.task_options.get("distractors")
    return "distractors" if has_distractors else _ABILITIES.get(setup.task)


def _attributes(setup: Setup) -> dict[str, str]:
    optional = {
        "judge": setup.judge and f"judge {setup.judge}",
        "sharing": setup.sharing != "none" and f"shared {setup.sharing}",
        "output": setup.max_output_tokens and f"{setup.max_output_tokens} output tokens",
        "system": setup.system and f"system “{setup.system[:30]}”",
        "template": setup.template and f"template “{setup.template[:30]}”",
        "docs": setup.docs,
        "questions": setup.questions,
        "inputs": setup.inputs_digest and f"inputs {setup.inputs_digest[:6]}",
    }
    return {
        "model": model_name(setup),
        "task": _ability(setup) or task_name(setup),
        "strategy": strategy_name(setup),
        **_flatten(setup.model_settings),
        "seed": f"seed {setup.seed}",
        "version": f"task version {setup.task_version}",
        **{name: text for name, text in optional.items() if text},
    }


def _flatten(settings: Mapping[str, Any], prefix: str = "settings") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= _flatten(value, f"{prefix}.{key}")
        else:
            flat[f"{prefix}.{key}"] = f"{key}={_text(value)}"
    return flat


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
