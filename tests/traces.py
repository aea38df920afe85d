"""Round traces for the analyses' tests. Opus 4.8 costs $5 plain, $6.25 and $10 written, $0.50 read, $25 output."""

import random

from logs_builders import trace_row, write

from idlecost.trace import connect


def step(at, read, written, *, trigger="user_message", plain=0, ttl=300, output=0, session="s", **fields):
    one_hour = {300: 0, 3600: written, None: None}[ttl]
    return (
        trace_row(read, written + plain, events=[(trigger, at)], session_id=session, model="claude-opus-4-8")
        | {"claude_cache_creation_input_tokens": written, "claude_cache_creation_1h_input_tokens": one_hour}
        | {"output_tokens": output}
        | fields
    )


def codex_step(at, read, plain, **fields):
    return step(at, read, 0, plain=plain, ttl=None, provider="codex", model="gpt-5.4", **fields)


def opened(folder, records, name="trace.jsonl"):
    return connect(write(folder / name, records))


def worked_example():
    return [step(0, 0, 100_000), step(1200, 0, 110_000), step(1320, 110_000, 1000)]


def simulated(ttl, *, gaps=(5, 20, 60, 200, 400, 900, 2500, 5000), sessions=12, shared=0, seed=1, recorded_ttl=None):
    """The same requests for one seed, served by a cache of this lifetime. `shared` tokens always stay cached."""
    rng, rows = random.Random(seed), []
    for session in range(sessions):
        at, context, cached = session * 100_000, 20_000, shared
        for _ in range(25):
            trigger = rng.choice(["user_message", "tool_result"])
            rows.append(
                step(
                    at,
                    cached,
                    context - cached,
                    trigger=trigger,
                    ttl=recorded_ttl or ttl,
                    output=50,
                    session=f"s{session}",
                )
            )
            gap = rng.choice(gaps)
            at, cached, context = at + gap, context if gap <= ttl else shared, context + rng.randrange(100, 3000)
    return rows


def ragged(seed, size=300):
    """Interleaved sessions with nulls, shrinking contexts, unknown models and clocks that step back."""
    rng, rows, at = random.Random(seed), [], 1000
    for _ in range(size):
        at += rng.choice([-20, 1, 5, 30, 200, 700, 4000])
        provider, model = rng.choice(
            [("claude", "claude-opus-4-8")] * 5 + [("codex", "gpt-5.4")] * 3 + [("codex", "unheard-of"), ("else", None)]
        )
        append = rng.choice([0, 10, 3000, 60_000])
        rows.append(
            trace_row(
                rng.choice([None, 0, 40_000, 50_000]),
                append,
                events=[(rng.choice(["user_message", "tool_result", "text"]), None if rng.random() < 0.05 else at)],
                session_id=None if rng.random() < 0.05 else f"{provider}-{rng.randrange(4)}",
                provider=provider,
                model=model,
                project=rng.choice(["alpha", "beta", None]),
                output_tokens=rng.randrange(500),
                claude_cache_creation_input_tokens=rng.choice([None, append // 2, append + 5]),
                claude_cache_creation_1h_input_tokens=rng.choice([None, 0, append // 4]),
            )
        )
    return rows
