"""Long chats and agents, kept inside their effective length."""

from unrot.conversation.archive import Archive
from unrot.conversation.functions import compact, health
from unrot.conversation.manager import Manager
from unrot.conversation.prepared import OverLimit, Prepared, Stalled
from unrot.conversation.records import Event, Health, Removed

__all__ = [
    "Archive",
    "Event",
    "Health",
    "Manager",
    "OverLimit",
    "Prepared",
    "Removed",
    "Stalled",
    "compact",
    "health",
]
