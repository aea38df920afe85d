"""Everything that `idlecost report` writes."""

from pathlib import Path

from idlecost.analytics import Findings
from idlecost.reports.basis import footnote
from idlecost.reports.counterfactual import counterfactual_files
from idlecost.reports.ledger import category_table, ledger_table
from idlecost.reports.misses import curve_table, miss_list_table, misses_table
from idlecost.reports.render import table_csv, table_latex, table_markdown
from idlecost.reports.whatif import whatif_table
from idlecost.trace.files import write_files

_FIGURE_FORMATS = ("svg", "pdf")
_FIGURES = (
    *("spend_over_time", "spend_by_model", "spend_by_project", "spend_by_user"),
    *("descent", "lost_by_cause", "miss_curve", "policies"),
)


def write_report(findings: Findings, folder: str | Path) -> Path:
    """Write the page, tables, figures and card into `folder`: all of them, or none. Returns the page's path."""
    # Only the report and the timeline pay for Matplotlib's import.
    from idlecost.reports.card import card_png
    from idlecost.reports.figure_style import styled
    from idlecost.reports.page import charts, render_page

    files: dict[str, str | bytes] = {**counterfactual_files(findings.counterfactual), **_table_files(findings)}
    with styled():
        figures = charts(findings)
        for name, chart in figures.items():
            files |= {f"{name}.{kind}": chart.standalone(kind, footnote(findings.coverage)) for kind in _FIGURE_FORMATS}
        files |= {"card.png": card_png(findings.counterfactual), "index.html": render_page(findings, figures)}
    write_files(Path(folder), files)
    # An earlier report's figure must not pass for one of this data.
    for name in set(_FIGURES) - set(figures):
        for kind in _FIGURE_FORMATS:
            Path(folder, f"{name}.{kind}").unlink(missing_ok=True)
    return Path(folder, "index.html")


def _table_files(findings: Findings) -> dict[str, str]:
    tables = [
        *map(ledger_table, findings.ledgers.values()),
        category_table(findings.ledgers["provider"]),
        misses_table(findings.misses),
        curve_table(findings.misses, findings.misses.curve),
        miss_list_table(findings.dearest_misses, is_cut=True),
        whatif_table(findings.whatif),
    ]
    renderers = {"csv": table_csv, "md": table_markdown, "tex": table_latex}
    return {f"{table.name}.{kind}": render(table) for table in tables for kind, render in renderers.items()}
