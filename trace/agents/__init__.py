"""One module for each coding agent. A module here that defines a `Reader` is found by itself."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import ClassVar, Literal

from idlecost.trace.sighting import Sighting

# People join logs into one file. A line may begin the same agent's next log, or look like none of this agent's.
Seam = Literal["next_log", "foreign"]


class LogReader(ABC):
    """Reads one log, line by line, knowing nothing of any other."""

    provider: ClassVar[str]
    # The agent's own tools. An export hides the name of every other.
    public_tools: ClassVar[tuple[str, ...]] = ()

    def __init__(self, fallback_session_id: str) -> None:
        self.fallback_session_id = fallback_session_id
        self.sightings: list[Sighting] = []

    @staticmethod
    @abstractmethod
    def default_folders() -> list[Path]:
        """Where this agent keeps its logs."""

    @staticmethod
    @abstractmethod
    def recognizes(record_type: object, keys: Container[str]) -> bool:
        """Whether a record with this `type` and these top-level keys is this agent's."""

    @abstractmethod
    def needs(self, line: bytes) -> bool:
        """Whether a line that `feed` refused is of a kind that it should have read, and not just an unknown one."""

    @abstractmethod
    def feed(self, line: bytes) -> Seam | None:
        """Add what the line shows to `sightings`, or raise msgspec's error for it."""


@cache
def readers() -> tuple[type[LogReader], ...]:
    return tuple(importlib.import_module(f"{__name__}.{found.name}").Reader for found in pkgutil.iter_modules(__path__))
