"""Cases and their expected labels, from CSV or JSONL."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from idlecost.lab.folder import read_text
from idlecost.trace import InputError

MAX_CASES = 2000
_LINES_ABOVE_HEADER = 50
_LONGEST_HEADER = 100_000


class Case(msgspec.Struct, frozen=True):
    id: str
    input: str
    expected: str


_COLUMNS = Case.__struct_fields__
_Rows = Iterator[tuple[int, Sequence[object]]]


def read_cases(path: Path, labels: Sequence[str]) -> list[Case]:
    text = read_text(path)
    rows = _json_rows(path, text) if path.suffix.lower() in (".jsonl", ".ndjson") else _csv_rows(path, text)
    spelling = {label.casefold(): label for label in labels}
    cases: dict[str, Case] = {}
    for line, values in rows:
        place = f"{path}, line {line}"
        case_id, case_input, expected = (_text(place, *cell) for cell in zip(_COLUMNS, values, strict=True))
        if expected.casefold() not in spelling:
            raise InputError(
                f"{place}: the expected label {expected[:40]!r} is not one of {', '.join(labels)}; "
                "correct it, or add it to cases.labels in the contract"
            )
        if case_id in cases:
            raise InputError(f"{place}: the id {case_id[:40]!r} is used twice; give each case its own")
        if len(cases) == MAX_CASES:
            raise InputError(f"{path}: more than the limit of {MAX_CASES:,} cases; use a sample")
        cases[case_id] = Case(case_id, case_input, spelling[expected.casefold()])
    if len(cases) < 2:
        raise InputError(f"{path}: fewer than two cases, and each read needs another case than its write; add more")
    # By id, so that sorting the file changes neither its hash nor the schedule.
    return [cases[case_id] for case_id in sorted(cases)]


def _text(place: str, column: str, value: object) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise InputError(f"{place}: `{column}` is missing, empty or not text; fill it in")
    return str(value).strip()


def _positions(place: str, names: Sequence[str]) -> list[int | None]:
    folded = [name.strip().casefold() for name in names]
    for column in _COLUMNS:
        if folded.count(column) > 1:
            raise InputError(f"{place}: `{column}` appears twice; keep one")
    return [folded.index(column) if column in folded else None for column in _COLUMNS]


def _json_rows(path: Path, text: str) -> _Rows:
    for line, content in enumerate(text.split("\n"), 1):
        if not content.strip():
            continue
        place = f"{path}, line {line}"
        try:
            row = msgspec.json.decode(content, type=dict[str, object])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{place}: {error}; write one JSON object on each line") from error
        values = list(row.values())
        yield line, [None if at is None else values[at] for at in _positions(place, list(row))]


def _find_header(path: Path, lines: Sequence[str]) -> tuple[int, str, list[int], int]:
    """The header's line number, its separator, where our columns are, and how many it names."""
    for line, content in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        for separator in ",;\t|":
            header = content[:_LONGEST_HEADER].rstrip(f"{separator} \n")
            names = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
            found = [at for at in _positions(f"{path}, line {line}", names) if at is not None]
            if len(found) == len(_COLUMNS):
                return line, separator, found, len(names)
    raise InputError(f"{path}: no header names the columns {', '.join(_COLUMNS)}; add one, or name a .jsonl file")


def _csv_rows(path: Path, text: str) -> _Rows:
    lines = io.StringIO(text).readlines()
    header_line, separator, positions, width = _find_header(path, lines)
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{path}, line {line}: more cells than the header; quote text that holds {separator!r}"
                )
            if any(cell.strip() for cell in row):
                yield line, [row[at] if at < len(row) else None for at in positions]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check this row's quotes, or use JSONL") from error
