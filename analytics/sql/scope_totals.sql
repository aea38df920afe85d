-- The counterfactual's sums for each provider, and for all of them as `merged`.
WITH reduced AS (
    SELECT *, is_retained AND lost_tokens > 0 AS is_reduced FROM priced_steps WHERE is_selected
)
SELECT
    CASE WHEN grouping(provider) = 1 THEN 'merged' WHEN provider IN ('claude', 'codex') THEN provider END AS scope,
    count(*) AS rounds,
    count(*) FILTER (trigger = 'user_message') AS user_rounds,
    count(*) FILTER (is_retained) AS user_rounds_with_predecessor,
    count(*) FILTER (is_reduced) AS user_rounds_reduced,
    count(*) FILTER (is_retained AND lost_tokens < 0) AS user_rounds_increased,
    sum(newly_append_tokens) AS observed_append_tokens,
    sum(newly_append_tokens) FILTER (is_retained) AS observed_user_append_tokens,
    sum(lost_tokens) FILTER (is_reduced) AS append_reduction_tokens,
    sum(prefix_tokens) AS observed_prefix_tokens,
    sum(output_tokens) AS output_tokens,
    count(*) FILTER (is_priced) AS priced_rounds,
    fsum(cost(rates, input := plain_input_tokens, write := short_write_tokens, long_write := long_write_tokens))
        AS observed_input_cost_usd,
    fsum(lost_append_usd) FILTER (is_reduced) AS input_cost_reduction_usd,
    fsum(cost_usd) AS observed_total_cost_usd,
    fsum(lost_usd) FILTER (is_reduced) AS total_cost_reduction_usd,
    count(lost_usd) FILTER (is_reduced) AS saving_samples,
    quantile_cont(lost_usd, [0.5, 0.9]) FILTER (is_reduced) AS saving_percentiles,
    count(idle_gap_seconds) FILTER (is_reduced) AS gap_samples,
    fsum(idle_gap_seconds) FILTER (is_reduced) AS gap_sum,
    quantile_cont(idle_gap_seconds, [0.5, 0.9]) FILTER (is_reduced) AS gap_percentiles
FROM reduced
GROUP BY ROLLUP (provider)
