"""Results as terminal text, CSV, GFM, LaTeX, JSON, HTML and figures."""
