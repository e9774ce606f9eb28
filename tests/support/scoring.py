"""Score a reply to a task's case."""

import asyncio

from unrot.core.reply import Reply


def score(task, case, text, judge=None, **details):
    return asyncio.run(task.score(case, Reply(text, details=details), judge))
