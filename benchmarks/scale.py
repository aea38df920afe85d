"""Times a first `idlecost report` on each kind of input at one size and at ten times that size."""

import argparse
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from measuring import (
    IDLECOST,
    PUBLIC_DATASET_ROUNDS,
    Measure,
    add_repeats_option,
    measure,
    median,
    megabytes,
    print_heading,
    print_row,
    scratch_folder,
)
from synthetic_logs import REAL_LOGS_ROUNDS, copy_logs, one_session, short_sessions, usual_sessions, write_logs

from idlecost.trace import write_synthetic_trace


def input_makers(logs: Path | None) -> dict[str, Callable[[Path, int], Path]]:
    """Each writes its input into a folder, so many times its base size."""
    return {
        "trace": lambda to, times: write_synthetic_trace(to / "trace.jsonl", rounds=PUBLIC_DATASET_ROUNDS * times),
        "logs": lambda to, times: (
            copy_logs(logs, to, times) if logs else write_logs(to, usual_sessions(REAL_LOGS_ROUNDS * times))
        ),
        "small-files": lambda to, times: write_logs(to, short_sessions(2000 * times), 200),
        "one-session": lambda to, times: write_logs(to, one_session(100_000 * times, "claude", "claude-opus-4-7"), 0),
        "long-lines": lambda to, times: write_logs(to, one_session(10 * times, "codex", "gpt-5.5"), 20_000_000),
    }


def cold_report(source: Path, home: Path, out: Path) -> Measure:
    for cache in list(home.rglob("*.duckdb")):
        cache.unlink()
    return measure([IDLECOST, "report", "-i", source, "-o", out], home)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Needs 8 GB in the temporary folder.")
    parser.add_argument("--only", action="append", choices=list(input_makers(None)), help="repeatable")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="logs to copy, in place of synthetic ones")
    add_repeats_option(parser)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        # The first report builds Matplotlib's font cache, which would flatter every ratio.
        home = scratch / "home"
        measure([IDLECOST, "report", "--sample", "-o", scratch / "out"], home)
        print_heading("report -i, cold")
        for name, make in input_makers(options.logs).items():
            if options.only and name not in options.only:
                continue
            seconds = {}
            for times in (1, 10):
                folder = scratch / name
                folder.mkdir()
                source = make(folder, times)
                run = median([cold_report(source, home, scratch / "out") for _ in range(options.repeats)])
                ledger = measure([IDLECOST, "ledger", "-i", source, "--by", "provider", "--format", "json"], home)
                rounds, seconds[times] = sum(row["rounds"] for row in json.loads(ledger.output)["rows"]), run.seconds
                growth = f"{run.seconds / seconds[1]:.1f}x the time" if times > 1 else ""
                print_row(f"{name}: {rounds:,} rounds, {megabytes(source)}", run, growth)
                shutil.rmtree(folder)


if __name__ == "__main__":
    main()
