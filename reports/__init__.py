"""Results as terminal text, CSV, GFM, LaTeX, JSON, HTML and figures."""

from idlecost.reports.counterfactual import (
    headline,
    render_md,
    write_counterfactual,
    write_latex_table,
    write_summary_csv,
)
from idlecost.reports.folder import write_report

__all__ = ["headline", "render_md", "write_counterfactual", "write_latex_table", "write_report", "write_summary_csv"]
