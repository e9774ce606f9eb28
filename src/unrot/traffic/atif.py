"""Trajectories in ATIF, the format that Harbor writes for many agents."""

from __future__ import annotations

from collections.abc import Iterable

from unrot.core.wording import count
from unrot.dialects.content import read_content
from unrot.dialects.wire import Json, object_at, objects_at, text_at
from unrot.traffic.events import Input, ModelResponse, StartRun, Thread, ToolUse
from unrot.traffic.fields import label, number, text_of, usage_from
from unrot.traffic.signals import reads_as_failure
from unrot.traffic.turns import add_input, add_output, new_turn, result_turn, tool_call


def is_atif(row: Json) -> bool:
    return text_at(row, "schema_version").startswith("ATIF")


def read_atif(rows: Iterable[Json], start_run: StartRun) -> list[str]:
    """A long file comes as its header and then its steps. Returns warnings."""
    runs = _Runs(start_run)
    for row in rows:
        runs.add(row)
    runs.close()
    summed = f"{count(runs.summed, 'step')} sum the usage of several calls, so sizes are estimated."
    return [summed] * bool(runs.summed)


class _Runs:
    def __init__(self, start_run: StartRun) -> None:
        self.summed = 0
        self._start_run = start_run
        self._thread: Thread | None = None
        self._model = ""
        self._started = 0

    def add(self, row: Json) -> None:
        if "steps" not in row:
            if self._thread:
                self._step(self._thread, row)
            return
        self.close()
        self._started += 1
        name = label(row, "trajectory_id") or f"trajectory {self._started}"
        self._thread = Thread(self._start_run(name if self._started > 1 else ""))
        self._model = text_at(row, "agent", "model_name")
        tools = objects_at(row, "agent", "tool_definitions")
        self._thread.say(Input("tool_schemas", text_of(tools or None)))
        for inner in objects_at(row, "steps") + objects_at(row, "subagent_trajectories"):
            self.add(inner)

    def close(self) -> None:
        if self._thread:
            self._thread.close()

    def _step(self, thread: Thread, step: Json) -> None:
        results, source = objects_at(step, "observation", "results"), step.get("source")
        if text_at(step, "extra", "context_management", "boundary") == "replace":
            thread.compact()
        elif source == "agent":
            response = thread.begin(self._response(step))
            if results and not response.tools:  # the commands are in the reply's text
                text = "\n".join(read_content(result.get("content")).text for result in results)
                failed = reads_as_failure(text)
                response.tools.append(ToolUse("", "command", response.text, text, 0, failed, True))
                return
        else:
            is_prompt = source == "system" and thread.position <= 1
            message = new_turn("system" if is_prompt else "user", step.get("message")).message
            add_input(thread, message, "user" if source == "user" else "injected")
        for result in results:
            turn = result_turn(label(result, "source_call_id"), result.get("content"))
            add_input(thread, turn.message)

    def _response(self, step: Json) -> ModelResponse:
        response = ModelResponse(label(step, "model_name") or self._model, label(step, "timestamp"))
        made = objects_at(step, "tool_calls")
        calls = [tool_call(call, "tool_call_id", "function_name", "arguments") for call in made]
        reasoning = [text_at(step, "reasoning_content")]
        add_output(response, new_turn("assistant", step.get("message"), calls, reasoning).message)
        response.counted = not step.get("is_copied_context") and step.get("llm_call_count") != 0
        metrics = object_at(step, "metrics")
        if number(step, "llm_call_count") > 1:
            self.summed += 1
        else:
            response.usage = usage_from(
                number(metrics, "prompt_tokens"),
                number(metrics, "completion_tokens"),
                number(metrics, "cached_tokens"),
                number(metrics.get("extra"), "cache_creation_input_tokens"),
            )
        return response
