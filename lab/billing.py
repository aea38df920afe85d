"""What an attempt cost, and what a plan can cost."""

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from idlecost.lab.plan import BYTES_PER_TOKEN, Plan
from idlecost.lab.records import Attempt, Price
from idlecost.lab.schedule import ARMS, Step
from idlecost.pricing import CATEGORIES, PriceBook, cost

# A contract cannot ask for web search.
TOKEN_CATEGORIES = tuple(category for category in CATEGORIES if category != "web_search")
# What a provider may add to a request, such as a chat template or its instructions for tools.
_HIDDEN_TOKENS = 1000


class Budget(NamedTuple):
    """What some requests can cost at list prices. None is unpriced."""

    requests: int
    estimate_usd: float | None
    most_usd: float | None
    prices_as_of: str


def write_category(plan: Plan) -> str:
    cache = plan.contract.cache
    return "long_write" if cache.mode == "explicit" and cache.ttl != plan.api.ttls[0] else "write"


def price_of(plan: Plan, attempt: Attempt, book: PriceBook) -> Price | None:
    """By the model and tier that answered, on the day of the request."""
    response = attempt.response
    region = (response.usage or {}).get("inference_geo")
    rates = book.rates(
        plan.api.price_provider,
        response.model_snapshot or attempt.model,
        day=attempt.requested_at.date(),
        input_tokens=plan.api.usage(response.usage).input or 0,
        service_tier=response.service_tier or _requested_tier(plan),
        inference_geo=region if isinstance(region, str) else _requested(plan, "inference_geo"),
    )
    return Price(book.as_of, rates._asdict()) if rates else None


def billed_tokens(plan: Plan, attempt: Attempt) -> dict[str, int] | None:
    """By billed category, or None where the attempt's usage does not settle them."""
    if attempt.response.status == "rejected":
        return dict.fromkeys(TOKEN_CATEGORIES, 0)
    usage = plan.api.usage(attempt.response.usage)
    if not attempt.response.finished or usage.input is None or usage.read is None or usage.output is None:
        return None
    # An unreported write changes nothing where writes cost what other input does.
    free_writes = attempt.price is not None and attempt.price.rates["write"] == attempt.price.rates["input"]
    if usage.write is None and not (free_writes and attempt.cache.mode == "implicit"):
        return None
    written = usage.write or 0
    as_requested = written if write_category(plan) == "long_write" else 0
    long_write = as_requested if usage.long_write is None else usage.long_write
    tokens = {
        "input": usage.input - usage.read - written,
        "write": written - long_write,
        "long_write": long_write,
        "read": usage.read,
        "output": usage.output,
    }
    return tokens if min(tokens.values()) >= 0 else None


def cost_of(plan: Plan, attempt: Attempt) -> float | None:
    if attempt.response.status == "rejected":
        return 0.0
    tokens = billed_tokens(plan, attempt)
    return float(cost(tokens, attempt.price.rates)) if tokens and attempt.price else None


def reads_to_pay_off(rates: Mapping[str, float], category: str) -> int | None:
    """The fewest reads after one write that cost less than sending the prefix uncached each time."""
    saving = rates["input"] - rates["read"]
    if saving <= 0:
        return None
    return max(1, math.floor(round((rates[category] - rates["input"]) / saving, 9)) + 1)


def _requested(plan: Plan, setting: str) -> str | None:
    value = plan.contract.request.get(setting)
    return value if isinstance(value, str) else None


def _requested_tier(plan: Plan) -> str | None:
    tier = "fast" if _requested(plan, "speed") == "fast" else _requested(plan, "service_tier")
    return None if tier == "standard_only" else tier


def _planned_rates(plan: Plan, book: PriceBook, input_tokens: int) -> dict[str, float] | None:
    rates = book.rates(
        plan.api.price_provider,
        plan.contract.provider.snapshot or plan.contract.provider.model,
        day=datetime.now(UTC).date(),
        input_tokens=input_tokens,
        service_tier=_requested_tier(plan),
        inference_geo=_requested(plan, "inference_geo"),
    )
    return rates._asdict() if rates else None


def _request_bytes(plan: Plan, step: Step) -> int:
    return len(msgspec.json.encode(plan.body(step, plan.nonce(0, 0))))


def most_for_one(plan: Plan, step: Step, book: PriceBook) -> float | None:
    """An upper bound for one attempt: a token for each byte, all at the dearer of the write and input rates."""
    tokens = _request_bytes(plan, step) + _HIDDEN_TOKENS
    if not (rates := _planned_rates(plan, book, tokens)):
        return None
    dearest = max("input", write_category(plan), key=rates.__getitem__)
    return float(cost({dearest: tokens, "output": plan.contract.provider.max_output_tokens}, rates))


def _estimate_for_one(plan: Plan, step: Step, book: PriceBook) -> float | None:
    """If the cache works as planned, and the answer is a few tokens."""
    tokens = _request_bytes(plan, step) / BYTES_PER_TOKEN
    rates = _planned_rates(plan, book, round(tokens))
    category = {"baseline": "input", "write": write_category(plan), "read": "read"}[ARMS[step.arm].role]
    return cost({category: tokens, "output": 5}, rates) if rates else None


def total(amounts: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    parts = list(amounts)
    return None if None in parts else math.fsum(part or 0 for part in parts)


def budget(plan: Plan, steps: list[Step], book: PriceBook) -> Budget:
    most = total(most_for_one(plan, step, book) for step in steps)
    return Budget(
        requests=len(steps),
        estimate_usd=total(_estimate_for_one(plan, step, book) for step in steps),
        most_usd=None if most is None else most * (1 + plan.contract.provider.retries),
        prices_as_of=book.as_of,
    )
