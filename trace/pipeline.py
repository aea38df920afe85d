"""Runs `.sql` files as a chain of named relations."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection


class SqlFolder:
    """Each file is one SELECT, named by its stem, which may read the files before it in a chain."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def text(self, name: str) -> str:
        return (self._folder / f"{name}.sql").read_text(encoding="utf-8")

    def chain(self, *names: str) -> str:
        """The query for the last relation."""
        *earlier, last = names
        relations = ",\n".join(f"{name} AS (\n{self.text(name)})" for name in earlier)
        return f"WITH {relations}\nFROM (\n{self.text(last)})" if earlier else self.text(last)

    def run(
        self, con: DuckDBPyConnection, names: Sequence[str], values: Mapping[str, Any] = {}, *, into: str = ""
    ) -> DuckDBPyConnection:
        """Bind the values that the chain names. `into` is a statement's opening, such as `CREATE TABLE t AS`."""
        sql = f"{into}\n{self.chain(*names)}"
        return con.execute(sql, {name: values[name] for name in re.findall(r"\$([a-z_]+)", sql)})


def records(result: DuckDBPyConnection) -> list[dict[str, Any]]:
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


TRACE_SQL = SqlFolder(Path(__file__).with_name("sql"))
