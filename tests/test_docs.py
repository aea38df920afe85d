import importlib
import re
import shlex
from pathlib import Path

import pytest
from logs_builders import write_mixed_logs
from test_promises import MAY_IMPORT, flags

from idlecost.trace import connect

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
MANUAL = "\n".join(page.read_text() for page in PAGES.values())


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[name].read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def own_logs(home):
    write_mixed_logs(home / ".claude/projects/p")


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "bash")])
def test_the_commands_run(run, own_logs, name):
    for line in "".join(blocks(name, "bash")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        outcome = run(*arguments)
        assert (program, outcome.code) == ("idlecost", 0), f"{line}: {outcome.err}"
        assert outcome.out


def test_the_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("python.md", "python")), {})
    assert {file.name for file in tmp_path.iterdir()} == {"summary.csv", "table.tex", "report"}


def test_the_sql_runs(own_logs):
    with connect() as con:
        results = [con.execute(sql).fetchall() for name in PAGES for sql in blocks(name, "sql")]
    assert any(results)


def test_every_command_flag_and_public_name_is_in_the_manual():
    words = {word for line in flags() for word in line.split() if word.startswith("--")} - {"--show-completion"}
    words |= {line.rpartition(" ")[0] for line in flags()}
    words |= {f"`{name}`" for folder in MAY_IMPORT for name in importlib.import_module(f"idlecost.{folder}").__all__}
    assert sorted(word for word in words if word not in MANUAL) == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[name].read_text())
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []
