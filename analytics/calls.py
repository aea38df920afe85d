"""The analyses as library calls: a connection in, a typed result out.

`pricing` is what `--pricing` takes, or a loaded book. Without it the dated book applies.
"""

from pathlib import Path

from duckdb import DuckDBPyConnection

from idlecost.analytics.causes import CausedSteps
from idlecost.analytics.counterfactual import Counterfactual, counterfactual_of
from idlecost.analytics.findings import Findings, findings_of
from idlecost.analytics.losses import Misses, MissList, miss_list_of, misses_of
from idlecost.analytics.outcomes import WhatIf
from idlecost.analytics.priced_steps import PricedSteps
from idlecost.analytics.selection import Selection
from idlecost.analytics.sessions import Session, session_of
from idlecost.analytics.spending import Ledger, LedgerKey, ledger_of
from idlecost.pricing import PriceBook, load_prices
from idlecost.trace import InputError

Pricing = PriceBook | str | Path | None
_ALL = Selection()


def collect(con: DuckDBPyConnection, pricing: Pricing = None, *, selection: Selection = _ALL) -> Counterfactual:
    """The published human-idle counterfactual."""
    return counterfactual_of(_priced(con, pricing, selection))


def ledger(con: DuckDBPyConnection, pricing: Pricing = None, *, by: str = "day", selection: Selection = _ALL) -> Ledger:
    """Observed cost by day, week, month, session, project, model, provider or user."""
    if by.lower() not in list(LedgerKey):
        raise InputError(f"by={by!r}: no such key; choose among {', '.join(LedgerKey)}")
    return ledger_of(_priced(con, pricing, selection), LedgerKey(by.lower()))


def misses(con: DuckDBPyConnection, pricing: Pricing = None, *, selection: Selection = _ALL) -> Misses:
    """Lost cache by provider, cause and trigger."""
    return misses_of(CausedSteps(_priced(con, pricing, selection)))


def list_misses(
    con: DuckDBPyConnection, pricing: Pricing = None, *, limit: int | None = None, selection: Selection = _ALL
) -> MissList:
    """The misses one by one, dearest first. With no limit, or 0, all of them."""
    if limit and limit < 0:
        raise InputError(f"limit={limit}: give a number of misses, or 0 for all")
    return miss_list_of(CausedSteps(_priced(con, pricing, selection)), limit or None)


def whatif(con: DuckDBPyConnection, pricing: Pricing = None, *, selection: Selection = _ALL) -> WhatIf:
    """The cost under other cache policies, the replay's self-test, and advice."""
    # Only this analysis needs Polars, whose import takes as long as the others' whole work.
    from idlecost.analytics.policies import whatif_of

    return whatif_of(CausedSteps(_priced(con, pricing, selection)))


def session(
    con: DuckDBPyConnection, pricing: Pricing = None, *, session_id: str = "last", selection: Selection = _ALL
) -> Session:
    """One session, step by step. A unique prefix of its id will do."""
    return session_of(CausedSteps(_priced(con, pricing, selection)), session_id)


def analyze(con: DuckDBPyConnection, pricing: Pricing = None, *, selection: Selection = _ALL) -> Findings:
    """All that the report shows."""
    return findings_of(CausedSteps(_priced(con, pricing, selection)))


def _priced(con: DuckDBPyConnection, pricing: Pricing, selection: Selection) -> PricedSteps:
    return PricedSteps(con, pricing if isinstance(pricing, PriceBook) else load_prices(pricing), selection)
