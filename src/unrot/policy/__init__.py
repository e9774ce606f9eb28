"""A measured fix, as a file to ship."""

from unrot.policy.parts import Frame, Gain, MeasuredLength
from unrot.policy.policy import Policy

__all__ = ["Frame", "Gain", "MeasuredLength", "Policy"]
