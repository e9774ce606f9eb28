"""Public data sets: where the user's copy is, and what its rows hold."""

from unrot.formats.datasets.location import locate, locate_all
from unrot.formats.datasets.rows import read_rows

__all__ = ["locate", "locate_all", "read_rows"]
