"""What the readers of other tools' results share."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from unrot.core.reply import Usage
from unrot.core.request import ANSWER
from unrot.core.task import Recipe
from unrot.core.trial import Call, Setup, Trial

ONE_NEEDLE = (
    "These results ask one question about one text, so the intervals say nothing of other "
    "questions or documents."
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def int_hash(*parts: object) -> int:
    """A stable hash of the parts, small enough for a float to hold exactly."""
    return int(digest(*parts)[:12], 16)


def imported_trial(
    setup: Setup,
    recipe: Recipe,
    identity: object,
    *,
    usage: Usage | None = None,
    cost_usd: float | None = None,
    seconds: float = 0.0,
    **fields: Any,
) -> Trial:
    """One trial of one call. Unless told otherwise, repeats of one prompt are a cluster."""
    call = Call(
        purpose=ANSWER, sent_tokens=recipe.length, usage=usage, cost_usd=cost_usd, seconds=seconds
    )
    rejected = fields["outcome"] in ("error", "overflow") and usage is None
    return Trial(
        id=digest(setup.key(), identity),
        setup=setup,
        recipe=recipe,
        calls=() if rejected else (call,),
        usage=usage or Usage(),
        cost_usd=cost_usd,
        seconds=seconds,
        **{"cluster": int_hash(recipe.length, recipe.depth), **fields},
    )
