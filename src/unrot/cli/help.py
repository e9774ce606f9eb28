"""Help that groups the commands by job, and their options by topic."""

from __future__ import annotations

from typing import Any

from typer.core import TyperCommand, TyperGroup

# Each command is the function of that name in the module of that name.
JOBS = {
    "Start here": "demo",
    "Find the limit": "measure audit questions tasks",
    "Fix it": "tune compare",
    "Ship the fix": "serve settings check evidence",
    "Read a stored run": "report rescore reconstruct",
    "Run a YAML config": "run validate",
    "Study a model": "attention samples",
}
_MAIN = "Main options"
_OTHER = "Other options"
# The options of a command with many, in the order in which its help lists them.
_TOPICS = {
    _MAIN: "model docs questions traffic length lengths min_score budget dry_run as_is upstream",
    "What is asked": "task samples max_length precision depths filler top_k search columns "
    "encoding tools redact system template distractors sweep retain controls seed",
    "Fixes": "strategies strategy confirm margin policy trust",
    "Scoring": "judge judge_base_url tolerance scorer",
    "The model's server": "base_url params api_key_env window price max_output_tokens",
    "Speed and cost": "concurrency sharing batch ray rpm tpm retries timeout",
    _OTHER: "",
}
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names.split()}
_PLACE_OF = {name: place for place, name in enumerate(_TOPIC_OF)}
_FEW_OPTIONS = 14


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in JOBS.items():
            rows = [(f"{n:11}", self.commands[n].get_short_help_str(200)) for n in names.split()]
            with formatter.section(job):
                formatter.write_dl(rows)


class GroupedOptions(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        if len(self.params) <= _FEW_OPTIONS:
            return super().format_options(ctx, formatter)
        topics: dict[str, list[tuple[str, str]]] = {topic: [] for topic in _TOPICS}
        for param in sorted(self.get_params(ctx), key=_place):
            if record := param.get_help_record(ctx):
                topic = _MAIN if param.required else _TOPIC_OF.get(param.name or "", _OTHER)
                topics[topic].append(record)
        for topic, records in topics.items():
            if records:
                with formatter.section(topic):
                    formatter.write_dl(records)


def _place(param: Any) -> tuple[bool, int]:
    return not param.required, _PLACE_OF.get(param.name, len(_PLACE_OF))
