"""Writes pricing.json from genai-prices and overrides.json: `python -m idlecost.pricing.generate`."""

import json
import re
from collections.abc import Iterator
from datetime import date
from importlib.metadata import distribution
from math import isclose
from typing import Any

import msgspec
from genai_prices import types as upstream
from genai_prices.data import providers

from idlecost.pricing.book import STANDARD_TIERS
from idlecost.pricing.load import BOOK_PATH
from idlecost.pricing.model_ids import canonical_model
from idlecost.pricing.schema import BookFile, Entry, LongContext, Period

_UPSTREAM = distribution("genai-prices")
_UPSTREAM_NAME = f"genai-prices {_UPSTREAM.version}"
# The text models that a coding agent or an experiment can call.
_WANTED = {
    "anthropic": re.compile(r"claude-(3|[a-z]+-\d).*"),
    "openai": re.compile(r"codex-.*|o[134](-mini|-pro)?|gpt-4\.1.*|gpt-4o(-mini|-2024-05-13)?|gpt-[5-9](?!.*image).*"),
}
_UPSTREAM_KEYS = {
    "input": "input_mtok",
    "write": "cache_write_mtok",
    "long_write": "cache_write_1h_mtok",
    "read": "cache_read_mtok",
    "output": "output_mtok",
}
# genai-prices leaves out OpenAI's 12-hour write, which LiteLLM lists at this multiple of input.
_OPENAI_LONG_WRITE = 2.5
_CLAUDE_BATCH = 0.5


class Override(msgspec.Struct, forbid_unknown_fields=True):
    """A sourced change to some models, on the days in [from, before). `like` first copies another model."""

    models: list[str]
    source: str
    like: str | None = None
    start: date | None = msgspec.field(name="from", default=None)
    before: date | None = None
    rates: dict[str, Any] = {}
    # None withdraws a tier.
    tiers: dict[str, float | None] = {}


class Overrides(msgspec.Struct, forbid_unknown_fields=True):
    as_of: str
    overrides: list[Override]


def _token_rates(prices: upstream.ModelPrice, *, long_context: bool) -> dict[str, Any]:
    rates = {}
    for category, key in _UPSTREAM_KEYS.items():
        price = vars(prices).get(key)
        if isinstance(price, upstream.TieredPrices):
            (tier,) = price.tiers
            price = tier.price if long_context else price.base
        if price is not None:
            rates[category] = float(price)
    rates.setdefault("read", rates["input"])
    if "write" in rates:
        rates.setdefault("long_write", round(rates["input"] * _OPENAI_LONG_WRITE, 12))
    return rates


def _start(constraint: object) -> date | None:
    if constraint is not None and not isinstance(constraint, upstream.StartDateConstraint):
        raise ValueError(f"the book cannot express {constraint}")
    return constraint.start_date if constraint else None


def _period(dated: upstream.ConditionalPrice) -> Period:
    period = Period(start=_start(dated.constraint), **_token_rates(dated.prices, long_context=False))
    period.web_search = float(vars(dated.prices).get("web_searches_kcount", period.web_search))
    if isinstance(tiered := vars(dated.prices)["input_mtok"], upstream.TieredPrices):
        period.long_context = LongContext(above=tiered.tiers[0].start, **_token_rates(dated.prices, long_context=True))
    return period


def _in_force(periods: list[Period], day: date | None) -> Period:
    return [period for period in periods if (period.start or date.min) <= (day or date.min)][-1]


def _amend(periods: list[Period], change: Override) -> list[Period]:
    starts = {None, change.start, change.before, *(period.start for period in periods)}
    amended = []
    for start in sorted(starts, key=lambda day: day or date.min):
        fields = msgspec.to_builtins(_in_force(periods, start)) | {"from": start}
        if (change.start or date.min) <= (start or date.min) < (change.before or date.max):
            tiers = fields.get("tiers", {}) | change.tiers
            fields |= change.rates | {"tiers": {tier: times for tier, times in tiers.items() if times is not None}}
        amended.append(msgspec.convert(fields, Period))
    return amended


def _tier_changes(model: upstream.ModelInfo, periods: list[Period]) -> Iterator[Override]:
    """Each tier as a multiple of the standard rates, whenever that multiple changes."""
    latest: dict[str, float] = {}
    for variant in sorted(model.price_variants or [], key=lambda variant: _start(variant.constraint) or date.min):
        (tier,) = variant.when.values()
        if tier in STANDARD_TIERS:
            continue
        start = _start(variant.constraint)
        standard, rates = _in_force(periods, start), _token_rates(variant.prices, long_context=False)
        multiplier = round(rates["input"] / standard.input, 14)
        if not isclose(multiplier, rates["output"] / standard.output):
            raise ValueError(f"{model.id}: {tier} is no single multiple of the standard rates")
        if multiplier != latest.get(tier):
            # A tier's first date upstream is the day it was checked, not the day it began.
            yield Override([model.id], "", start=start if tier in latest else None, tiers={tier: multiplier})
        latest[tier] = multiplier


def _periods(provider: str, model: upstream.ModelInfo) -> list[Period]:
    dated = model.prices if isinstance(model.prices, list) else [upstream.ConditionalPrice(prices=model.prices)]
    periods = [_period(prices) for prices in dated]
    for change in _tier_changes(model, periods):
        periods = _amend(periods, change)
    for period in periods:
        if provider == "anthropic":
            period.tiers.setdefault("batch", _CLAUDE_BATCH)
        elif "fast" in period.tiers:
            # OpenAI renamed priority to fast.
            period.tiers.setdefault("priority", period.tiers["fast"])
    return periods


def _spellings(clause: object) -> Iterator[str]:
    """The whole names in a match rule. A prefix counts only as a name of its own."""
    if isinstance(clause, upstream.ClauseOr):
        for part in clause.or_:
            yield from _spellings(part)
    elif isinstance(clause, upstream.ClauseEquals):
        yield clause.equals
    elif isinstance(clause, upstream.ClauseStartsWith) and not re.search(r"([-@]|-20\d\d)$", clause.starts_with):
        yield clause.starts_with


def build_book() -> BookFile:
    overrides = msgspec.json.decode(BOOK_PATH.with_name("overrides.json").read_bytes(), type=Overrides)
    models: dict[str, list[Period]] = {}
    sources: dict[str, list[str]] = {}
    aliases: dict[str, str] = {}
    for provider in providers:
        for model in provider.models:
            if provider.id not in _WANTED or not _WANTED[provider.id].fullmatch(model.id):
                continue
            # Name each entry as dated ids reduce to it, so that a user's override of that name reaches them all.
            name = re.sub(r"-(latest|0)$", "", model.id)
            models[name] = _periods(provider.id, model)
            sources[name] = [f"{_UPSTREAM_NAME}."]
            if provider.id == "openai" and models[name][-1].long_write:
                sources[name].append(f"12-hour write: {_OPENAI_LONG_WRITE}x input, LiteLLM's rule.")
            aliases |= {canonical_model(spelling): name for spelling in (model.id, *_spellings(model.match))}
    for change in overrides.overrides:
        for name in change.models:
            models[name] = _amend(models[change.like or name], change)
            sources[name] = [*([] if change.like else sources[name]), change.source]
    for name, periods in models.items():
        periods[0].source = " ".join(sources[name])
    entries: dict[str, Entry] = {**aliases, **models}
    notice = [
        f"Generated by `python -m idlecost.pricing.generate` from overrides.json and {_UPSTREAM_NAME}. Its licence:",
        *(" ".join(part.split()) for part in str(_UPSTREAM.read_text("licenses/LICENSE")).split("\n\n")),
    ]
    return BookFile(overrides.as_of, notice, dict(sorted(entries.items())))


def book_text() -> str:
    """One model a line, so that a diff shows which prices changed."""
    book = msgspec.to_builtins(build_book())
    models = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in book["models"].items())
    notice = json.dumps(book["notice"], indent=0)
    return f'{{"as_of": {json.dumps(book["as_of"])},\n"notice": {notice},\n"models": {{\n{models}\n}}}}\n'


if __name__ == "__main__":
    BOOK_PATH.write_text(book_text(), encoding="utf-8")
