"""The simulated provider that niah's model files can name, for trying a config without a key."""

from __future__ import annotations

import re
from typing import Literal

from pydantic import BaseModel

from unrot.core.backend import Backend, ModelOptions
from unrot.core.errors import TransientError
from unrot.core.reply import Reply
from unrot.core.request import Request

_ECHO = re.compile(r"<<ECHO:(.*?):ECHO>>", re.DOTALL)


class Script(BaseModel, coerce_numbers_to_str=True):
    mode: Literal["canned", "echo_answer", "fail_n_times_then_canned", "always_fail"] = "canned"
    response_text: str = "ok"
    fail_until: int = 0
    fail_message: str = "synthetic failure"


class ScriptedModel(Backend):
    paid = False
    simulated = True
    counts_exactly = True
    engine = "simulation"

    def __init__(self, name: str, options: ModelOptions) -> None:
        super().__init__(f"fake:{name}", options)
        self._script = Script.model_validate(options.params)
        self._calls = 0

    async def __call__(self, request: Request) -> Reply:
        script = self._script
        self._calls += 1
        is_early = script.mode == "fail_n_times_then_canned" and self._calls <= script.fail_until
        if is_early or script.mode == "always_fail":
            raise TransientError(script.fail_message)
        echo = _ECHO.search(request.text()) if script.mode == "echo_answer" else None
        return Reply(echo[1] if echo else script.response_text)
