-- One round for each call from logs and exports: its owner's view of it, with the largest usage seen anywhere.
WITH ranked AS (
    SELECT
        call.rowid,
        call.identity,
        row_number() OVER (
            PARTITION BY identity
            ORDER BY session_rank, trigger = 'other', source_lines DESC, last_event_at DESC, "user", call.rowid
        ) = 1 AS is_owner,
        first_value(call.rowid) OVER (
            PARTITION BY identity
            ORDER BY output_tokens DESC, prefix_tokens + newly_append_tokens DESC, source_lines DESC, call.rowid
        ) AS fullest,
        max(miss_reason) OVER (PARTITION BY identity) AS miss_reason,
        -- Where a session goes on in another file, its first call there follows the session's last call before.
        lag(call.call_id) OVER (
            PARTITION BY call.session_id, role ORDER BY ordered_at, position, identity
        ) AS earlier_call_id
    FROM billed_calls AS call
    LEFT JOIN session_ranks ON session_ranks.session_id IS NOT DISTINCT FROM call.session_id
),
numbered AS (
    SELECT
        ranked.*,
        (SELECT count(*) FROM sightings WHERE call_id IS NULL)
            + row_number() OVER (ORDER BY ordered_at, position, identity) AS round_pk,
        CASE WHEN role = 'call' THEN coalesce(previous_call_id, CASE WHEN trace_id IS NULL THEN earlier_call_id END)
            END AS follows
    FROM ranked
    JOIN sightings ON sightings.rowid = ranked.rowid
    WHERE is_owner
),
pks AS (
    SELECT DISTINCT call.call_id, round_pk FROM billed_calls AS call JOIN numbered USING (identity)
)
SELECT
    numbered.round_pk,
    nullif(pks.round_pk, numbered.round_pk) AS previous_pk,
    owner.* REPLACE (
        numbered.identity AS call_id,
        numbered.miss_reason AS miss_reason,
        CASE WHEN owner.trace_id IS NULL THEN coalesce(parent.first_folder, own.first_folder)
            ELSE owner.project_folder END AS project_folder,
        fullest.service_tier AS service_tier,
        fullest.inference_geo AS inference_geo,
        fullest.prefix_tokens AS prefix_tokens,
        fullest.newly_append_tokens AS newly_append_tokens,
        fullest.cache_write_tokens AS cache_write_tokens,
        fullest.cache_write_1h_tokens AS cache_write_1h_tokens,
        fullest.output_tokens AS output_tokens,
        fullest.reasoning_output_tokens AS reasoning_output_tokens,
        fullest.web_searches AS web_searches,
        fullest.context_tokens AS context_tokens
    )
FROM numbered
JOIN sightings AS owner ON owner.rowid = numbered.rowid
JOIN sightings AS fullest ON fullest.rowid = numbered.fullest
LEFT JOIN pks ON pks.call_id = numbered.follows
LEFT JOIN session_ranks AS own ON own.session_id = owner.session_id
LEFT JOIN session_ranks AS parent ON parent.session_id = CASE WHEN owner.is_subagent THEN owner.parent_session_id END
