-- All that the replay needs of each priced step, so that it can take the steps in any order and in batches.
WITH overdue AS (
    SELECT round_pk, session_id, prefix_tokens, is_miss
    FROM judged_steps
    WHERE gap_seconds > gap_ttl_seconds AND change IS NULL
),
-- The shared prefix that outlives a session's cache.
survivors AS (
    SELECT session_id, floor(median(prefix_tokens))::BIGINT AS surviving_tokens FROM overdue WHERE is_miss GROUP BY ALL
),
-- The self-test may not look at a step's own outcome, so it takes the session's expiry before.
earlier_survivors AS (
    SELECT
        round_pk,
        last_value(CASE WHEN is_miss THEN prefix_tokens END IGNORE NULLS) OVER (
            PARTITION BY session_id ORDER BY round_pk ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS earlier_surviving_tokens
    FROM overdue
),
followed AS (
    SELECT previous_pk AS round_pk, max(gap_seconds) AS next_gap_seconds FROM steps WHERE gap_seconds NOT NULL GROUP BY 1
)
SELECT
    provider,
    -- A session and its subagents are resampled together.
    hash(CASE WHEN is_subagent THEN coalesce(parent_session_id, session_id) ELSE session_id END) AS family,
    occurred_at,
    coalesce(is_subagent, false) AS is_subagent,
    NOT (coalesce(is_subagent, false) OR is_side_call OR session_id IS NULL OR requested_at IS NULL) AS is_pinged,
    plain_input_tokens,
    cache_write_tokens,
    prefix_tokens,
    output_tokens,
    web_searches,
    context_tokens,
    previous_context_tokens,
    lost_tokens,
    lost_write_tokens,
    gap_seconds,
    next_gap_seconds,
    gap_ttl_seconds,
    own_ttl_seconds,
    coalesce(is_miss, false) AS is_miss,
    change IS NULL AND gap_seconds NOT NULL AS is_testable,
    has_expired,
    is_retained,
    curve_miss_rate,
    coalesce(surviving_tokens, 0) AS surviving_tokens,
    coalesce(earlier_surviving_tokens, 0) AS earlier_surviving_tokens,
    cost_usd,
    lost_usd,
    unnest(rates)
FROM caused_steps
LEFT JOIN survivors USING (session_id)
LEFT JOIN earlier_survivors USING (round_pk)
LEFT JOIN followed USING (round_pk)
WHERE is_selected
