"""Replays steps under each cache policy, as Polars passes, and sums the outcome by session."""

from collections.abc import Mapping

import polars as pl
from polars import col

from idlecost.analytics.causes import GAP_EDGES, LONG_TTL, SHORT_TTL, CausedSteps
from idlecost.pricing import CATEGORIES, cost

PING_LEAD_SECONDS = 30
CAPS_MINUTES = (5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240)
GROUP = ("provider", "family", "is_subagent")
_BATCH_ROWS = 200_000
_RATES = {category: col(category) for category in CATEGORIES}


def replay(steps: CausedSteps) -> pl.DataFrame:
    """One row for each session's main conversation, and one for its subagents."""
    batches = steps.relation("replay_steps").to_arrow_reader(_BATCH_ROWS)
    curves = _soft_curves(steps)
    parts = [_summed(pl.DataFrame(batch), curves) for batch in batches]
    whole = pl.concat(parts or [_summed(pl.DataFrame(batches.schema.empty_table()), curves)], how="vertical_relaxed")
    return whole.group_by(GROUP).agg(col("first_at").min(), pl.exclude("first_at").sum())


def tokens_under(policy_ttl: int) -> dict[str, pl.Expr]:
    """Each step's input if its cache had this lifetime. The three parts always add up to the observed input."""
    gap, real_ttl = col("gap_seconds"), col("gap_ttl_seconds")
    recovered = _recovered_by(policy_ttl)
    newly_expired = ((real_ttl > policy_ttl) & (gap > policy_ttl) & ~col("has_expired")).fill_null(False)
    rewritten = newly_expired * (col("prefix_tokens") - col("surviving_tokens")).clip(0)
    return {
        "input": col("plain_input_tokens") - recovered * (col("lost_tokens") - col("lost_write_tokens")),
        "written": col("cache_write_tokens") - recovered * col("lost_write_tokens") + rewritten,
        "read": col("prefix_tokens") + recovered * col("lost_tokens") - rewritten,
    }


def _recovered_by(policy_ttl: int) -> pl.Expr:
    return (col("has_expired") & (col("gap_seconds") <= policy_ttl)).fill_null(False)


def _bill(tokens: Mapping[str, pl.Expr], is_long: pl.Expr) -> pl.Expr:
    quantities = {
        "input": tokens["input"],
        "write": tokens["written"] * ~is_long,
        "long_write": tokens["written"] * is_long,
        "read": tokens["read"],
        "output": col("output_tokens"),
        "web_search": col("web_searches"),
    }
    return cost(quantities, _RATES)


def _ttl_outcomes() -> dict[str, pl.Expr]:
    short, long = tokens_under(SHORT_TTL), tokens_under(LONG_TTL)
    return {
        "short_usd": _bill(short, pl.lit(False)),
        "long_usd": _bill(long, pl.lit(True)),
        "recovered_usd": col("lost_usd") * _recovered_by(LONG_TTL),
        # For the break-even point: the long lifetime's price without its benefit, and the pauses that it bridges.
        "unrewarded_long_usd": _bill(short, pl.lit(True)),
        "bridged_pauses": long["read"] > short["read"],
    }


def _self_test() -> dict[str, pl.Expr]:
    """Predicts each step from its gap, its size and its session's real lifetime, blind to what it read."""
    tested = col("is_testable") & col("gap_ttl_seconds").is_not_null()
    predicted = (tested & (col("gap_seconds") > col("gap_ttl_seconds"))).fill_null(False)
    whole = col("plain_input_tokens") + col("cache_write_tokens") + col("prefix_tokens")
    warm = pl.min_horizontal(whole - (col("context_tokens") - col("previous_context_tokens")).clip(0), whole)
    read = pl.when(predicted).then(pl.min_horizontal(warm, col("earlier_surviving_tokens"))).otherwise(warm).clip(0)
    plain = pl.min_horizontal(col("plain_input_tokens"), whole - read)
    bill = _bill({"input": plain, "written": whole - read - plain, "read": read}, col("own_ttl_seconds") == LONG_TTL)
    return {
        "tested_steps": tested,
        "predicted_expiries": predicted,
        "actual_misses": tested & col("is_miss"),
        "correct_expiries": predicted & col("is_miss"),
        # As in every policy, a loss inside the lifetime stays. The strict bill foresees none of those.
        "predicted_usd": pl.when(predicted).then(bill).otherwise(col("cost_usd")),
        "strictly_predicted_usd": pl.when(tested).then(bill).otherwise(col("cost_usd")),
    }


def _soft_curves(steps: CausedSteps) -> pl.DataFrame:
    """Without a sharp lifetime, a request that follows a ping still misses as often as any after such a gap."""
    rates: dict[str | None, list[float]] = {}
    for point in steps.whole_curve:
        if point.ttl_seconds is None and (point.provider in rates or point.gap_above_seconds < SHORT_TTL):
            if point.gap_above_seconds <= GAP_EDGES[1]:
                rates[point.provider] = [point.miss_rate, point.miss_rate]
            rates[point.provider][1] = max(rates[point.provider][1], point.miss_rate)
    schema = {"provider": pl.String, "warm_miss_rate": pl.Float64, "cold_miss_rate": pl.Float64}
    return pl.DataFrame([(provider, *pair) for provider, pair in rates.items()], schema=schema, orient="row")


def _keep_alive(pauses: pl.LazyFrame, curves: pl.DataFrame) -> pl.LazyFrame:
    """What each cap saves. A step pays for the pings that follow it, also where nothing else does."""
    context, is_long = col("context_tokens"), (col("own_ttl_seconds") == LONG_TTL).fill_null(False)
    warm, cold = col("warm_miss_rate").fill_null(0), col("cold_miss_rate").fill_null(1)
    rewrite = cost({"write": context * ~is_long, "long_write": context * is_long, "read": -context}, _RATES)
    ttl_before = col("gap_ttl_seconds").fill_null(SHORT_TTL)
    priced = pauses.join(curves.lazy(), on="provider", how="left", nulls_equal=True).with_columns(
        ping_usd=cost({"read": context, "output": pl.lit(1)}, _RATES) + warm * rewrite,
        avoidable_usd=(cold - warm) * rewrite,
        interval=col("own_ttl_seconds").fill_null(SHORT_TTL) - PING_LEAD_SECONDS,
        recoverable_usd=col("has_expired") * col("lost_usd") * (1 - warm / col("curve_miss_rate").fill_null(1)).clip(0),
    )

    def saving(cap: int) -> pl.Expr:
        needed = ((col("next_gap_seconds") / col("interval")).ceil() - 1).clip(0)
        pings = pl.min_horizontal(needed, cap * 60 // col("interval"))
        interval_before = ttl_before - PING_LEAD_SECONDS
        reach = cap * 60 // interval_before * interval_before
        is_bridged = (col("gap_seconds") > interval_before) & (col("gap_seconds") <= reach + ttl_before)
        return is_bridged.fill_null(False) * col("recoverable_usd") - pings * col("ping_usd")

    outcomes = {f"keep_alive_{cap}": saving(cap) for cap in CAPS_MINUTES}
    return priced.select(*GROUP, "avoidable_usd", ping_usd_per_second=col("ping_usd") / col("interval"), **outcomes)


def _summed(batch: pl.DataFrame, curves: pl.DataFrame) -> pl.DataFrame:
    steps = batch.lazy()
    totals = steps.select(
        *GROUP,
        first_at=col("occurred_at"),
        input_tokens=col("context_tokens"),
        priced_rounds=col("cost_usd").is_not_null(),
        timed_steps=col("gap_seconds").is_not_null(),
        observed_usd=col("cost_usd"),
        retained_saving_usd=col("lost_usd") * col("is_retained"),
        **_ttl_outcomes(),
        **_self_test(),
    )
    totals = totals.group_by(GROUP).agg(col("first_at").min(), pl.exclude("first_at").sum())
    may_be_pinged = (col("next_gap_seconds") > SHORT_TTL - PING_LEAD_SECONDS).fill_null(True)
    pauses = steps.filter(col("is_pinged") & (may_be_pinged | col("has_expired")))
    pinged = _keep_alive(pauses, curves).group_by(GROUP).sum()
    return totals.join(pinged, on=GROUP, how="left", nulls_equal=True).collect()
