"""Reads a price file of either format, and says what is wrong with a broken one."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from idlecost.pricing.book import STANDARD_TIERS, PriceBook
from idlecost.pricing.dated import DatedBook
from idlecost.pricing.formula import Rates
from idlecost.pricing.model_ids import as_written, residency_multiplier
from idlecost.pricing.schema import Entry, Period, Rate, TokenRates
from idlecost.pricing.tracelab import PUBLISHED, TraceLabBook, flat_rates
from idlecost.trace import InputError

Shape = TypeVar("Shape", bound=msgspec.Struct)
Scalable = TypeVar("Scalable", bound=TokenRates)

_EXAMPLE = '{"models": {"my-model": {"input": 2, "read": 0.2, "output": 10}}}'


class _Fault(Exception):
    """The place, cause and fix of a mistake in the file."""


class _OwnFile(msgspec.Struct, forbid_unknown_fields=True):
    models: dict[str, Any]
    as_of: str = ""


class _TraceLabFile(msgspec.Struct, forbid_unknown_fields=True):
    exact: dict[str, Any] = {}
    family: list[Any] = []
    as_of: str = ""


class _TraceLabRates(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    input: Rate = msgspec.field(name="inputPerM")
    write: Rate | None = msgspec.field(name="cacheWrite5mInputPerM", default=None)
    read: Rate = msgspec.field(name="cachedInputPerM")
    output: Rate = msgspec.field(name="outputPerM")

    def rates(self) -> Rates:
        return flat_rates(input=self.input, write=self.write, read=self.read, output=self.output)


class _TraceLabFamily(_TraceLabRates, kw_only=True):
    match: str


def read_price_file(path: Path, packaged: DatedBook) -> PriceBook:
    """A file in TraceLab's format stands alone; one in ours is laid over the packaged book."""
    try:
        content = _parsed(path)
        if isinstance(content, dict) and "models" in content:
            return _layered(_checked(content, _OwnFile, "top level"), path, packaged)
        if isinstance(content, dict) and content.keys() & {"exact", "family"}:
            return _tracelab(_checked(content, _TraceLabFile, "top level"), path)
        raise _Fault(f'top level: no "models", "exact" or "family", so not a price file; write one like {_EXAMPLE}')
    except _Fault as fault:
        raise InputError(f"{path}: {fault}") from fault


def _parsed(path: Path) -> object:
    # The standard parser, since it reports lines and lets us see repeated keys.
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=_without_comments)
    except OSError as error:
        raise _Fault(f"cannot read this ({error.strerror}); name a price file, or {PUBLISHED}") from error
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise _Fault(f"the file is empty; write prices like {_EXAMPLE}") from error
        place = f"line {error.lineno}, column {error.colno}"
        raise _Fault(f"{place}: cut off or not JSON ({error.msg}); mend it there or name another file") from error
    except (ValueError, RecursionError) as error:
        raise _Fault("not JSON text that can be read; save the prices as JSON in UTF-8") from error


def _without_comments(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    kept = [(key, value) for key, value in pairs if not key.startswith("_")]
    _refuse_repeats(key for key, _ in kept)
    return dict(kept)


def _refuse_repeats(keys: Iterable[str]) -> None:
    for key, times in Counter(keys).items():
        if times > 1:
            raise _Fault(f"{key!r} is given more than once; keep one")


def _checked(content: object, shape: type[Shape], place: str) -> Shape:
    try:
        return msgspec.convert(content, shape)
    except msgspec.ValidationError as error:
        cause, _, inner_place = str(error).partition(" - at `$.")
        if "Expected `float" in cause:
            fix = "write a plain number, 0 or more"
        elif "date" in cause and inner_place == "from`":
            fix = "write the day as YYYY-MM-DD"
        elif inner_place:
            fix = "see docs/pricing.md for what goes there"
        else:
            fix = f"write an object with keys from: {', '.join(shape.__struct_encode_fields__)}"
        place = ", ".join(filter(None, [place, inner_place.rstrip("`")]))
        raise _Fault(" ".join(f"{place}: {cause}; {fix}".split())) from error


def _tracelab(file: _TraceLabFile, path: Path) -> TraceLabBook:
    exact = {
        key: None if entry is None else _checked(entry, _TraceLabRates, f"exact {key!r}").rates()
        for key, entry in file.exact.items()
    }
    families = [_checked(entry, _TraceLabFamily, f"family {number}") for number, entry in enumerate(file.family, 1)]
    matches = [(family.match, family.rates()) for family in families]
    return TraceLabBook(file.as_of or path.name, f"{path.name}.", exact, matches)


def _layered(file: _OwnFile, path: Path, packaged: DatedBook) -> DatedBook:
    _refuse_repeats(map(as_written, file.models))
    own = {as_written(name): _entry(name, content, path, packaged) for name, content in file.models.items()}
    label = f"{path.name} ({file.as_of})" if file.as_of else path.name
    book = DatedBook(f"{packaged.as_of} + {label}", {**packaged.entries, **own})
    for name, entry in own.items():
        if isinstance(entry, str) and not book.resolve(name):
            raise _Fault(f"model {name!r}: {entry!r} leads to no rates; name a model that `idlecost prices` lists")
    return book


def _entry(name: str, content: object, path: Path, packaged: DatedBook) -> Entry:
    if isinstance(content, str):
        return content
    if content is None or content == []:
        return []
    place = f"model {name!r}"
    if isinstance(content, list):
        periods = [_period(period, f"{place}, period {number}", path) for number, period in enumerate(content, 1)]
    else:
        periods = [_period(content, place, path)]
    starts = [period.start or date.min for period in periods]
    if any(later <= earlier for earlier, later in pairwise(starts)):
        raise _Fault(f'{place}: the periods are out of order; give each after the first a later "from" day')
    listed = found.periods if (found := packaged.resolve(name)) else []
    if found and found.regional:
        # An entry for a regional id holds the premium itself, also on the days that it takes from the book.
        premium = residency_multiplier(found.name, regional=True, us_only=False)
        listed = [_scaled(period, premium) for period in listed]
    return [*(period for period in listed if (period.start or date.min) < starts[0]), *periods]


def _scaled(rates: Scalable, factor: float) -> Scalable:
    changes = {name: rate * factor for name in TokenRates.__struct_fields__ if (rate := getattr(rates, name))}
    if isinstance(rates, Period) and rates.long_context:
        changes["long_context"] = _scaled(rates.long_context, factor)
    return msgspec.structs.replace(rates, **changes)


def _period(content: object, place: str, path: Path) -> Period:
    period = _checked(content, Period, place)
    _refuse_repeats(tier.lower() for tier in period.tiers)
    period.tiers = {tier.lower(): multiplier for tier, multiplier in period.tiers.items()}
    if period.tiers.keys() & STANDARD_TIERS:
        raise _Fault(f"{place}, tiers: the standard tier takes no multiplier; change the rates themselves")
    period.source = f"{path.name}: {period.source}" if period.source else f"{path.name}."
    return period
