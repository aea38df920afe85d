"""The counterfactual as a plain loop over JSON lines: baseline.py TRACE PRICES.

It takes every field as present, as the synthetic trace has them, and prints its results under the summary CSV's names.
"""

import json
import statistics
import sys
from collections import defaultdict
from datetime import datetime
from pathlib import Path


def cost(rates: dict[str, float], prefix: int, append: int, written: int, output: int) -> float:
    plain = (append - written) * rates["inputPerM"]
    write = written * rates.get("cacheWrite5mInputPerM", rates["inputPerM"])
    return (prefix * rates["cachedInputPerM"] + plain + write + output * rates["outputPerM"]) / 1e6


def summarize(trace: Path, prices: Path) -> dict[str, float]:
    families = json.loads(prices.read_bytes())["family"]
    totals: dict[str, float] = defaultdict(float)
    latest: dict[str, tuple[int, datetime]] = {}
    savings, gaps = [], []
    with trace.open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            prefix, append, output = row["prefix_tokens"], row["newly_append_tokens"], row["output_tokens"]
            written = row["claude_cache_creation_input_tokens"] or 0
            stamps = [event["timestamp"] for event in row["timing_events"]]
            stamps += [tool[key] for tool in row["tools"] for key in ("emitted_at", "result_at")]
            times = list(map(datetime.fromisoformat, stamps))
            rates = next(family for family in families if family["match"] in row["model"])
            observed = retained = cost(rates, prefix, append, written, output)
            if row["timing_events"][0]["event_type"] == "user_message" and row["session_id"] in latest:
                context, ended_at = latest[row["session_id"]]
                moved = append - max(0, prefix + append - context)
                if moved > 0:
                    retained = cost(rates, prefix + moved, append - moved, max(0, written - moved), output)
                    totals["append_reduction_tokens"] += moved
                    savings.append(observed - retained)
                    gaps.append((times[0] - ended_at).total_seconds())
            totals["rounds"] += 1
            totals["observed_total_cost_usd"] += observed
            totals["counterfactual_total_cost_usd"] += retained
            latest[row["session_id"]] = prefix + append, max(times)
    return totals | {
        "cost_saved_per_reduced_step_p50_usd": statistics.median(savings),
        "idle_gap_per_reduced_step_p50_seconds": statistics.median(gaps),
    }


if __name__ == "__main__":
    print(json.dumps(summarize(Path(sys.argv[1]), Path(sys.argv[2]))))
