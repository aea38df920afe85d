"""The store: where it is, its format, and the tables derived from its sightings."""

import os
from pathlib import Path

from duckdb import DuckDBPyConnection

from idlecost.trace.database import has_table, value
from idlecost.trace.errors import InputError
from idlecost.trace.pipeline import TRACE_SQL

STORE_FORMAT = 1


def default_store() -> Path:
    """`IDLECOST_DB`, or else a file in the platform's data folder."""
    named = os.environ.get("IDLECOST_DB")
    return Path(named).expanduser() if named else data_folder() / "idlecost.duckdb"


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("idlecost", appauthor=False)


def create_tables(con: DuckDBPyConnection) -> None:
    con.execute(TRACE_SQL.text("schema"))
    con.execute("INSERT INTO idlecost VALUES (?)", [STORE_FORMAT])


def is_store(con: DuckDBPyConnection, name: object = "the database") -> bool:
    """Raises for a store that is newer than this version understands."""
    if not has_table(con, "idlecost"):
        return False
    found = value(con, "SELECT max(format_version) FROM idlecost")
    if found != STORE_FORMAT:
        raise InputError(f"{name}: store format {found} is newer than this idlecost's {STORE_FORMAT}; upgrade idlecost")
    return True


def derive(con: DuckDBPyConnection) -> None:
    """Rebuild `steps`, `rounds` and `uncounted` from all sightings, so that no total depends on ingest order."""
    # `round_pk` holds the order, and keeping the rows in it would make the writes take turns.
    con.execute("SET preserve_insertion_order = false")
    TRACE_SQL.run(con, ["identified_calls", "replays"], into="CREATE TEMP TABLE replays AS")
    build_steps(con, into="CREATE OR REPLACE TABLE steps AS")
    TRACE_SQL.run(con, ["rounds"], into="CREATE OR REPLACE VIEW rounds AS")
    TRACE_SQL.run(con, ["uncounted"], into="CREATE OR REPLACE TABLE uncounted AS")
    con.execute("DROP TABLE replays")


def build_steps(con: DuckDBPyConnection, *, into: str) -> None:
    """Link the rounds among `sightings` to their predecessors. Calls from logs also need `replays`."""
    TRACE_SQL.run(con, ["trace_links"], into="CREATE TEMP TABLE trace_links AS")
    rounds = TRACE_SQL.text("trace_rounds")
    if value(con, "SELECT count(call_id) FROM sightings"):
        calls = ["identified_calls", "billed_calls", "session_ranks", "continuations", "call_rounds"]
        TRACE_SQL.run(con, calls, into="CREATE TEMP TABLE call_rounds AS")
        rounds += "UNION ALL FROM call_rounds"
    con.execute(f"CREATE TEMP VIEW linked_rounds AS {rounds}")
    TRACE_SQL.run(con, ["project_names", "steps"], into=into)
    con.execute("DROP VIEW linked_rounds; DROP TABLE trace_links; DROP TABLE IF EXISTS temp.call_rounds")
