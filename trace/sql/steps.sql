-- A step is a round beside its predecessor. Every analysis reads this relation, and none defines it again.
WITH cached AS (
    SELECT
        round_pk,
        coalesce(context_tokens, prefix_tokens + newly_append_tokens) AS context_tokens,
        -- The lifetime of most of the session's latest write; before its first write, that one's.
        CASE WHEN role = 'call' AND cache_write_tokens > 0 AND cache_write_1h_tokens IS NOT NULL
            THEN CASE WHEN 2 * cache_write_1h_tokens > cache_write_tokens THEN 3600 ELSE 300 END END AS written_ttl,
        CASE WHEN session_id IS NULL THEN written_ttl ELSE coalesce(
            last_value(written_ttl IGNORE NULLS) OVER (session ROWS UNBOUNDED PRECEDING),
            first_value(written_ttl IGNORE NULLS) OVER (session ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
        ) END AS ttl_seconds
    FROM linked_rounds
    WINDOW session AS (PARTITION BY session_id ORDER BY round_pk)
)
SELECT
    this.round_pk,
    this.provider,
    this."user",
    coalesce(project_names.project, this.project_folder) AS project,
    this.project_folder,
    this.session_id,
    this.parent_session_id,
    this.is_subagent,
    this.role = 'side' AS is_side_call,
    this.round_id,
    this.call_id AS call_hash,
    this.model,
    this.service_tier,
    this.inference_geo,
    this.prefix_tokens,
    this.newly_append_tokens,
    least(coalesce(this.cache_write_tokens, 0), this.newly_append_tokens) AS cache_write_tokens,
    CASE WHEN this.cache_write_1h_tokens IS NOT NULL
        THEN least(this.cache_write_1h_tokens, coalesce(this.cache_write_tokens, 0), this.newly_append_tokens)
    END AS cache_write_1h_tokens,
    this.output_tokens,
    this.reasoning_output_tokens,
    coalesce(this.web_searches, 0) AS web_searches,
    now.context_tokens,
    CASE WHEN this.role = 'side' THEN 'other' ELSE this.trigger END AS trigger,
    this.typed_by_person,
    this.awaited_tool,
    this.compacted,
    this.miss_reason,
    this.first_event_at,
    this.requested_at,
    this.occurred_at,
    this.last_event_at,
    now.ttl_seconds,
    this.previous_pk,
    previous.model AS previous_model,
    previous.service_tier AS previous_service_tier,
    before.context_tokens AS previous_context_tokens,
    before.ttl_seconds AS previous_ttl_seconds,
    CASE WHEN this.requested_at >= previous.requested_at
        THEN (epoch_us(this.requested_at) - epoch_us(previous.requested_at)) / 1e6 END AS gap_seconds,
    CASE WHEN this.first_event_at >= previous.last_event_at
        THEN (epoch_us(this.first_event_at) - epoch_us(previous.last_event_at)) / 1e6 END AS idle_gap_seconds,
    CASE WHEN this.previous_pk IS NOT NULL THEN greatest(0, now.context_tokens - before.context_tokens) END
        AS context_growth_tokens,
    CASE WHEN this.previous_pk IS NULL THEN 0 ELSE greatest(0, this.newly_append_tokens - context_growth_tokens) END
        AS lost_tokens
FROM linked_rounds AS this
JOIN cached AS now ON now.round_pk = this.round_pk
LEFT JOIN linked_rounds AS previous ON previous.round_pk = this.previous_pk
LEFT JOIN cached AS before ON before.round_pk = this.previous_pk
LEFT JOIN project_names
    ON project_names.project_folder = this.project_folder AND project_names."user" IS NOT DISTINCT FROM this."user"
