"""The dated book: exact model names, periods, long-context rates and service tiers."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from idlecost.pricing.book import ANY_INPUT, STANDARD, STANDARD_TIERS, Band, Listing, PriceBook
from idlecost.pricing.formula import Rates
from idlecost.pricing.model_ids import as_written, canonical_model, is_regional, residency_multiplier
from idlecost.pricing.schema import Entry, Period, TokenRates


class Resolved(NamedTuple):
    name: str
    periods: list[Period]
    regional: bool


class DatedBook(PriceBook):
    prices_long_writes = True

    def __init__(self, as_of: str, entries: Mapping[str, Entry]) -> None:
        self.as_of = as_of
        self.entries = entries

    def resolve(self, model: str) -> Resolved | None:
        """The entry that prices `model`, through any aliases. An entry for the very id wins over its model's."""
        written, seen, regional = model, set(), False
        while True:
            name = as_written(written) if as_written(written) in self.entries else canonical_model(written)
            regional = regional or is_regional(written)
            if name in seen or name not in self.entries:
                return None
            entry = self.entries[name]
            if not isinstance(entry, str):
                # An entry written for a regional id already holds that region's price.
                return Resolved(name, entry, regional and not is_regional(name))
            seen.add(name)
            written = entry

    def bands(
        self, provider: str | None, model: str | None, service_tier: str | None = None, inference_geo: str | None = None
    ) -> list[Band]:
        if not model or not (found := self.resolve(model)):
            return []
        name, periods, regional = found
        premium = residency_multiplier(name, regional=regional, us_only=(inference_geo or "").lower() == "us")
        return list(_bands(periods, (service_tier or STANDARD).lower(), premium))

    def listings(self, model: str | None = None) -> list[Listing]:
        if model is None:
            return [self._listing(name, name, entry) for name, entry in self.entries.items() if isinstance(entry, list)]
        found = self.resolve(model)
        return [self._listing(model, found.name, found.periods)] if found else []

    def _listing(self, model: str, name: str, periods: list[Period]) -> Listing:
        tiers = [STANDARD, *sorted({tier for period in periods for tier in period.tiers})] if periods else []
        return Listing(
            model=name,
            tiers={tier: self.bands(None, model, tier) for tier in tiers},
            source=" ".join(dict.fromkeys(period.source for period in periods if period.source)),
            aliases=[alias for alias, entry in self.entries.items() if entry == name],
        )


def _bands(periods: list[Period], tier: str, premium: float) -> Iterator[Band]:
    # Periods that differ only in another tier are one period for this tier.
    runs = [(next(run).start, sizes) for sizes, run in groupby(periods, lambda period: _by_size(period, tier, premium))]
    for index, (start, sizes) in enumerate(runs, 1):
        end = runs[index][0] if index < len(runs) else None
        yield from (Band(start, end, *size) for size in sizes)


def _by_size(period: Period, tier: str, premium: float) -> list[tuple[int, int | None, Rates]]:
    multiplier = 1 if tier in STANDARD_TIERS else period.tiers.get(tier)
    if multiplier is None:
        return []
    base = _rates(period, multiplier * premium, period.web_search)
    if not (long := period.long_context):
        return [(ANY_INPUT, None, base)]
    return [(ANY_INPUT, long.above, base), (long.above, None, _rates(long, multiplier * premium, period.web_search))]


def _rates(listed: TokenRates, multiplier: float, web_search: float) -> Rates:
    write = listed.input if listed.write is None else listed.write
    long_write = write if listed.long_write is None else listed.long_write
    per_token = (listed.input, write, long_write, listed.read, listed.output)
    # Rounding keeps 3 * 1.1 at 3.3.
    return Rates._make([*(round(rate * multiplier, 12) for rate in per_token), web_search])
