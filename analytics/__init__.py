"""SQL and Polars passes over the steps: a connection in, a typed result out."""

from idlecost.analytics.calls import analyze, collect, ledger, list_misses, misses, session, whatif
from idlecost.analytics.counterfactual import Counterfactual, ScopeTotals
from idlecost.analytics.findings import Findings
from idlecost.analytics.losses import Misses, MissList
from idlecost.analytics.outcomes import WhatIf
from idlecost.analytics.results import Coverage
from idlecost.analytics.selection import Selection
from idlecost.analytics.sessions import Session
from idlecost.analytics.spending import Ledger

__all__ = [
    "Counterfactual",
    "Coverage",
    "Findings",
    "Ledger",
    "MissList",
    "Misses",
    "ScopeTotals",
    "Selection",
    "Session",
    "WhatIf",
    "analyze",
    "collect",
    "ledger",
    "list_misses",
    "misses",
    "session",
    "whatif",
]
