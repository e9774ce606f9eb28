"""Measure how long a context a language model can be trusted with, then fix it."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names load on first use, so that `unrot --help` and `unrot.strategies` stay light.
if TYPE_CHECKING:
    from unrot.analysis.result import Result
    from unrot.api.attention import measure_attention
    from unrot.api.audit import audit
    from unrot.api.check import check
    from unrot.api.compare import compare, forecast_comparison
    from unrot.api.demo import demo
    from unrot.api.documents import load_documents
    from unrot.api.evidence import check_evidence
    from unrot.api.measure import forecast, measure
    from unrot.api.questions import draft_questions
    from unrot.api.reconstruct import reconstruct
    from unrot.api.rescore import export_replies, rescore
    from unrot.api.results import load_results, load_trials, write_report
    from unrot.api.run import run, validate
    from unrot.api.samples import export_samples
    from unrot.api.serve import serve
    from unrot.api.settings import agent_settings
    from unrot.api.tune import forecast_tuning, tune
    from unrot.auditing.result import Audit
    from unrot.comparing.result import ComparisonResult
    from unrot.core.errors import InputError, UnrotError
    from unrot.core.reply import Model, Passage, Reply, Usage
    from unrot.core.request import Document, Message, Request
    from unrot.policy import (
        Blocked,
        Policy,
        PolicyWarning,
        conversation_of,
        edits_of,
        passages_of,
        wrap,
    )
    from unrot.tasks.catalog import list_tasks
    from unrot.tuning.result import Tuning

_HOMES = {
    "auditing.result": "Audit",
    "analysis.result": "Result",
    "api.attention": "measure_attention",
    "api.audit": "audit",
    "tasks.catalog": "list_tasks",
    "api.check": "check",
    "api.compare": "compare forecast_comparison",
    "comparing.result": "ComparisonResult",
    "api.demo": "demo",
    "api.documents": "load_documents",
    "api.evidence": "check_evidence",
    "api.measure": "forecast measure",
    "api.questions": "draft_questions",
    "api.reconstruct": "reconstruct",
    "api.rescore": "export_replies rescore",
    "api.results": "load_results load_trials write_report",
    "api.run": "run validate",
    "api.samples": "export_samples",
    "api.serve": "serve",
    "api.settings": "agent_settings",
    "api.tune": "forecast_tuning tune",
    "tuning.result": "Tuning",
    "core.errors": "InputError UnrotError",
    "core.reply": "Model Passage Reply Usage",
    "core.request": "Document Message Request",
    "policy": "Blocked Policy PolicyWarning conversation_of edits_of passages_of wrap",
}

__all__ = [
    "Audit",
    "Blocked",
    "ComparisonResult",
    "Document",
    "InputError",
    "Message",
    "Model",
    "Passage",
    "Policy",
    "PolicyWarning",
    "Reply",
    "Request",
    "Result",
    "Tuning",
    "UnrotError",
    "Usage",
    "agent_settings",
    "audit",
    "check",
    "check_evidence",
    "compare",
    "conversation_of",
    "demo",
    "draft_questions",
    "edits_of",
    "export_replies",
    "export_samples",
    "forecast",
    "forecast_comparison",
    "forecast_tuning",
    "list_tasks",
    "load_documents",
    "load_results",
    "load_trials",
    "measure",
    "measure_attention",
    "passages_of",
    "reconstruct",
    "rescore",
    "run",
    "serve",
    "tune",
    "validate",
    "wrap",
    "write_report",
]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"unrot.{module}"), name)
    raise AttributeError(f"module 'unrot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
