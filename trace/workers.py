"""Scans many files on every core.

Workers are plain subprocesses: forking beside DuckDB's threads is unsafe, and multiprocessing's other methods
would run the caller's script again.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

import msgspec

from idlecost.trace.scan import Scan, scan_file

Progress = Callable[[float], None]
_MAX_WORKERS = 8
# Measured in bytes that take as long to read.
_WORKER_START_COST = 30 << 20
_FILE_COST = 50 << 10


def scan_files(sizes: Mapping[Path, int], scratch: Path, progress: Progress) -> tuple[dict[Path, Scan], list[Path]]:
    """What became of each file, and the files in `scratch` that hold the logs' sightings."""
    own, *others = _shares(sizes)
    spools = [scratch / f"{index}.jsonl" for index in range(len(others) + 1)]
    with ExitStack() as stack:
        workers = []
        for paths, spool in zip(others, spools[1:], strict=True):
            spool.with_suffix(".todo").write_bytes(b"\0".join(map(os.fsencode, paths)))
            command = [sys.executable, "-P", "-m", __name__, str(spool)]
            worker = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
            stack.callback(worker.kill)
            workers.append(worker)
        scans = dict(zip(own, _scan_share(own, spools[0], progress), strict=True))
        for paths, spool, worker in zip(others, spools[1:], workers, strict=True):
            reply, _ = worker.communicate()
            # Doing a failed worker's share here either works or shows the cause.
            done = _scan_share(paths, spool) if worker.returncode else msgspec.json.decode(reply, type=list[Scan])
            scans.update(zip(paths, done, strict=True))
    return scans, spools


def _shares(sizes: Mapping[Path, int]) -> list[list[Path]]:
    loads = [0] + [_WORKER_START_COST] * (min(os.cpu_count() or 1, _MAX_WORKERS) - 1)
    shares: list[list[Path]] = [[] for _ in loads]
    for path in sorted(sizes, key=sizes.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(path)
        loads[lightest] += sizes[path] + _FILE_COST
    return [shares[0], *filter(None, shares[1:])]


def _scan_share(paths: list[Path], spool: Path, progress: Progress = lambda _: None) -> list[Scan]:
    scans: list[Scan] = []
    with spool.open("wb") as sightings:
        for path in paths:
            progress(len(scans) / len(paths))
            scans.append(scan_file(path, sightings))
    return scans


if __name__ == "__main__":
    gc.disable()
    target = Path(sys.argv[1])
    todo = [Path(os.fsdecode(path)) for path in target.with_suffix(".todo").read_bytes().split(b"\0")]
    sys.stdout.buffer.write(msgspec.json.encode(_scan_share(todo, target)))
