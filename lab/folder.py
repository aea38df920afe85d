"""An experiment's folder: its file names, their format version, and reading what people put there."""

from pathlib import Path

from idlecost.trace import InputError

CONTRACT = "contract.toml"
PLAN = "plan.json"
LEDGER = "ledger.jsonl"
VERDICTS_FILE = "verdicts.json"
REPORT = "report"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 16_000_000


def refuse_newer(path: Path, version: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path}: format version {version} is newer than this idlecost reads ({FORMAT_VERSION}); upgrade idlecost"
        )


def read_text(path: Path) -> str:
    """With Unix line ends and no byte-order mark, so that hashes are the same on every system."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB; make it smaller")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}); check the path") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error
