"""The `idlecost` command."""

from idlecost.cli.app import main

__all__ = ["main"]
