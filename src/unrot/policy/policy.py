"""The policy file: what was measured, and the strategy to ship."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from pydantic import PositiveFloat, ValidationError

from unrot.core.errors import InputError, explain_invalid
from unrot.core.specs import Tokens
from unrot.policy.parts import Frame, Gain, MeasuredLength, Section
from unrot.strategies import parse_strategy

POLICY_FORMAT = 1


class Policy(Section):
    """A strategy, with the measurement behind it. Trust a policy as you would trust code."""

    format_version: Literal[1] = 1
    model: str | None = None
    task: str | None = None
    simulated: bool = False
    strategy: str | None = None  # a spec; None means "change nothing"
    effective_length: MeasuredLength | None = None
    window: Tokens | None = None
    working_length: Tokens | None = None
    # The model's tokens for each o200k_base token, in which strategies count their budgets.
    token_ratio: PositiveFloat = 1.0
    measured: Gain | None = None
    prompt: Frame = Frame()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Policy:
        """Read and check a policy file. This imports any code that its strategy names."""
        fields = _read(Path(path).expanduser())
        try:
            policy = cls.model_validate(fields)
            if policy.strategy is not None:
                parse_strategy(policy.strategy)
        except ValidationError as error:
            raise InputError(explain_invalid(error, str(path))) from None
        except InputError as error:
            raise InputError(f"{path}: strategy: {error}") from error.__cause__
        return policy

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Replace the file in one step, so that a server never reads half of it."""
        target = Path(path).expanduser()
        text = json.dumps(self.model_dump(), indent=2, ensure_ascii=False) + "\n"
        draft = target.parent / f".{target.name}.{uuid4().hex}"
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                # A lone surrogate comes out as its JSON escape.
                draft.write_text(text, encoding="utf-8", errors="backslashreplace")
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None
        return target


def _read(path: Path) -> dict[str, Any]:
    again = "Restore it, or run `unrot tune` again."
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name the file that `unrot tune` wrote."
        ) from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}). {again}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON text. {again}") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if type(version) is int and version > POLICY_FORMAT:
        raise InputError(
            f"{path} has policy format {version}, and this unrot reads format {POLICY_FORMAT}. "
            "Upgrade unrot."
        )
    # A missing strategy must not pass for "change nothing".
    if version is None or "strategy" not in fields:
        raise InputError(f"{path} is not a policy: it needs format_version and strategy. {again}")
    return dict(fields)
