"""Runs the five-arm experiment against llama.cpp's server, on loopback, with a model that you choose."""

import argparse
import csv
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from idlecost.cli import main as idlecost
from idlecost.lab import init_experiment
from idlecost.trace import InputError

ALIAS = "local-model"
# Long enough to download a model from the hub.
START_SECONDS = 600


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog='Example: make lab-local LAB_ARGS="--model smol.gguf"')
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", type=Path, metavar="FILE", help="a GGUF file")
    source.add_argument("--hub", metavar="REPO[:QUANT]", help="a Hugging Face repository of GGUF files")
    parser.add_argument("--server", default="llama-server", metavar="PROGRAM", help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--cases", type=int, default=6, choices=range(2, 21), metavar="2..20", help="default: 6")
    parser.add_argument("--repeats", type=int, default=2, help="default: %(default)s")
    parser.add_argument("-o", "--output", type=Path, default=Path("out/lab-local"), metavar="DIR", help="a new folder")
    return parser.parse_args()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def llama_server(options: argparse.Namespace, port: int) -> Iterator[None]:
    log = options.output / "server.log"
    with tempfile.TemporaryDirectory() as slots, log.open("wb") as output:
        command = [
            options.server,
            *(["--model", str(options.model), "--offline"] if options.model else ["--hf-repo", options.hub]),
            *("--alias", ALIAS, "--host", "127.0.0.1", "--port", str(port), "--no-ui"),
            *("--threads", str(options.threads), "--ctx-size", "4096"),
            # One slot and no second cache, so that erasing the slot, which needs a save path, leaves nothing.
            *("--parallel", "1", "--cache-ram", "0", "--slot-save-path", slots),
        ]
        with subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                wait_until_ready(server, port, log)
                yield
            finally:
                server.terminate()


def wait_until_ready(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), without_proxy.open(f"http://127.0.0.1:{port}/health", timeout=5):
            return
        time.sleep(0.2)
    raise InputError(f"{log}: the server did not start; see there why")


def write_experiment(options: argparse.Namespace, port: int) -> None:
    folder = options.output
    init_experiment(folder, api="openai-chat", model=ALIAS, base_url=f"http://127.0.0.1:{port}/v1")
    contract = (folder / "contract.toml").read_text("utf-8")
    for default, local in {
        'ttl = "unknown"': 'ttl = "none"',
        "# clear_path": "clear_path",
        "max_output_tokens = 64": "max_output_tokens = 16",
        "repeats = 5": f"repeats = {options.repeats}",
    }.items():
        contract = contract.replace(default, local)
    (folder / "contract.toml").write_text(contract + "temperature = 0\n", "utf-8")
    header, *cases = csv.reader((folder / "cases.csv").read_text("utf-8").splitlines())
    with (folder / "cases.csv").open("w", encoding="utf-8", newline="") as file:
        # Evenly spaced, to take in both the plain and the two-topic tickets.
        csv.writer(file).writerows([header, *(cases[at * len(cases) // options.cases] for at in range(options.cases))])


def lab(*arguments: str | Path) -> None:
    try:
        idlecost(["lab", *map(str, arguments)])
    except SystemExit as stop:
        if stop.code:
            raise


def main() -> None:
    options = parse_options()
    if not shutil.which(options.server):
        raise InputError(f"{options.server}: no such program; install llama.cpp, or name its server with --server")
    if options.model and not options.model.is_file():
        raise InputError(f"{options.model}: no such file; name a GGUF file")
    if (options.output / "contract.toml").exists():
        raise InputError(f"{options.output}: holds an experiment already; choose a new folder with -o")
    # The local server needs no key, so it gets none.
    os.environ.pop("OPENAI_API_KEY", None)
    port = free_port()
    options.output.mkdir(parents=True, exist_ok=True)
    with llama_server(options, port):
        write_experiment(options, port)
        lab("plan", options.output)
        lab("run", options.output, "--yes")
    lab("report", options.output)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
