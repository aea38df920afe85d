"""A table as CSV, JSON, GFM or LaTeX text."""

import csv
import io
from datetime import datetime
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from idlecost.reports import escaping, numbers
from idlecost.reports.table import Table

if TYPE_CHECKING:
    from jinja2 import Environment


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MD = "md"
    LATEX = "latex"


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(markdown=escaping.markdown, latex=escaping.latex)
    environment.globals["numbers"] = numbers
    return environment


def render_template(name: str, **values: Any) -> str:
    return _templates().get_template(name).render(values)


def to_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode() + "\n"


def table_json(table: Table) -> str:
    return to_json({**table.basis, "rows": table.rows, **table.details, "notes": table.notes})


def table_csv(table: Table) -> str:
    keys = list(dict.fromkeys([*(table.keys or (key for row in table.rows for key in row)), *table.basis]))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(keys)
    writer.writerows([_csv_cell(row.get(key, table.basis.get(key))) for key in keys] for row in table.rows)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else escaping.spreadsheet(value)


def table_markdown(table: Table) -> str:
    return render_template("table.md.j2", table=table)


def table_latex(table: Table) -> str:
    return render_template("table.tex.j2", table=table)


TEXT_RENDERERS = {Format.CSV: table_csv, Format.JSON: table_json, Format.MD: table_markdown, Format.LATEX: table_latex}
