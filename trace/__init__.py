"""Agent logs and round traces into DuckDB."""

from idlecost.trace.errors import InputError

__all__ = ["InputError"]
