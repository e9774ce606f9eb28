"""Warnings that a call is not the one that was measured."""

from __future__ import annotations

import re
import sys
import traceback
import warnings
from pathlib import Path
from types import FrameType

from unrot.core.request import Request
from unrot.core.tokens import OFFLINE
from unrot.policy.parts import MeasuredInput

_PACKAGE = str(Path(__file__).parents[1])
_FAR = 3
_USE_THEIR_OWN_CLIENT = ("litellm.responses", "litellm.completion_extras", "litellm.llms.anthropic")
_SNAPSHOT = re.compile(r"[-@:](?:\d{4}-?\d\d-?\d\d|latest)$")
_SAME_MODELS = re.compile(r"^(?:openai|openai-responses|azure|anthropic|gemini|cohere|ollama):")


class PolicyWarning(UserWarning):
    """The policy is applied, but its measurement may not hold for this call."""


def warn(message: str) -> None:
    """Points at the first frame outside unrot, so Python shows it once for each calling line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PolicyWarning, stacklevel=level)


def warn_if_bypassed(frame: FrameType) -> None:
    """`frame` is checking the type of a wrapped client, which is all that we see of such a call."""
    if frame.f_globals.get("__name__", "").startswith("litellm."):
        modules = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
        if any(module.startswith(_USE_THEIR_OWN_CLIENT) for module in modules):
            warn(
                "For this API, LiteLLM ignores the client that it is given, so the policy does not "
                "apply. Point its api_base at `unrot serve`."
            )


def warn_of_model(measured: str | None, called: str | None, *, simulated: bool) -> None:
    if simulated or (measured or "").startswith("fake:"):
        if not (called or "").startswith("fake:"):
            warn(
                f"This policy was measured on a simulated model ({measured!r}), so it says "
                "nothing about a real one. Run `unrot tune` on the model that you ship."
            )
    elif measured and called and _name(measured) != _name(called):
        warn(
            f"This policy was measured on {measured!r}, and this call goes to {called!r}. "
            "Effective lengths differ widely between models: run `unrot tune` on this one."
        )


def warn_of_length(request: Request, limit: int, token_ratio: float, has_steps: bool) -> None:
    # A token is at least a byte, which spares most prompts of plain text the count.
    originals = [message.original for message in request.messages if message.original]
    is_plain = not any(original.other_text or original.other_tokens for original in originals)
    if is_plain and len(request.text()) * 4 * token_ratio <= limit:
        return
    if OFFLINE.count_request(request) * token_ratio > limit:
        advice = "Pass them as documents=[...], or for a long chat wrap(..., conversation=True)."
        warn(
            f"This prompt is past the {limit:,} tokens that the model was measured to hold. "
            + (f"No documents were found in it to cut. {advice}" if has_steps else "")
        )


def warn_of_input(size: int, measured: MeasuredInput) -> None:
    """`size` is the prompt's before the strategy. It is not quoted, so the warning shows once."""
    if size > _FAR * measured.longest:
        how, limit = f"over {_FAR} times as long as the longest", measured.longest
    elif measured.as_is and size * _FAR < measured.shortest:
        how, limit = f"under 1/{_FAR} of the length of the shortest", measured.shortest
    else:
        return
    kind = "prompt" if measured.as_is else "padded prompt"
    warn(
        f"This call's input is {how} {kind} that the policy was measured on ({limit:,} tokens), "
        "so its score may not hold. Measure it on your real input with "
        "`unrot measure --policy FILE --as-is corpus` or `--as-is source`."
    )


def _name(model: str) -> str:
    """The name without its provider, and without the date of its snapshot."""
    return _SNAPSHOT.sub("", _SAME_MODELS.sub("", model.strip().lower())).removesuffix(":")
