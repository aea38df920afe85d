-- A step is a round beside its predecessor. Every analysis reads this relation, and none defines it again.
WITH written AS (
    SELECT
        round_pk,
        session_id,
        model,
        service_tier,
        requested_at,
        last_event_at,
        coalesce(context_tokens, prefix_tokens + newly_append_tokens) AS context_tokens,
        CASE WHEN role = 'call' AND cache_write_tokens > 0 AND cache_write_1h_tokens IS NOT NULL
            THEN CASE WHEN 2 * cache_write_1h_tokens > cache_write_tokens THEN 3600 ELSE 300 END END AS written_ttl
    FROM linked_rounds
),
session_ttls AS (
    SELECT session_id, arg_min(written_ttl, round_pk) AS first_ttl, min(written_ttl) < max(written_ttl) AS is_mixed
    FROM written
    GROUP BY session_id
),
latest_ttls AS (
    SELECT round_pk, arg_max(written_ttl, round_pk) OVER (PARTITION BY session_id ORDER BY round_pk) AS latest_ttl
    FROM written
    SEMI JOIN (FROM session_ttls WHERE is_mixed) USING (session_id)
),
cached AS (
    -- The lifetime of most of the session's latest write; before its first write, that one's.
    SELECT written.* EXCLUDE (session_id, written_ttl), coalesce(written_ttl, latest_ttl, first_ttl) AS ttl_seconds
    FROM written
    LEFT JOIN session_ttls USING (session_id)
    LEFT JOIN latest_ttls USING (round_pk)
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
    previous.context_tokens AS previous_context_tokens,
    previous.ttl_seconds AS previous_ttl_seconds,
    CASE WHEN this.requested_at >= previous.requested_at
        THEN (epoch_us(this.requested_at) - epoch_us(previous.requested_at)) / 1e6 END AS gap_seconds,
    CASE WHEN this.first_event_at >= previous.last_event_at
        THEN (epoch_us(this.first_event_at) - epoch_us(previous.last_event_at)) / 1e6 END AS idle_gap_seconds,
    CASE WHEN this.previous_pk IS NOT NULL THEN greatest(0, now.context_tokens - previous.context_tokens) END
        AS context_growth_tokens,
    CASE WHEN this.previous_pk IS NULL THEN 0 ELSE greatest(0, this.newly_append_tokens - context_growth_tokens) END
        AS lost_tokens
FROM linked_rounds AS this
JOIN cached AS now ON now.round_pk = this.round_pk
LEFT JOIN cached AS previous ON previous.round_pk = this.previous_pk
LEFT JOIN project_names
    ON project_names.project_folder = this.project_folder AND project_names."user" IS NOT DISTINCT FROM this."user"
