-- Sightings from logs and exports. All sightings of one billed call share an `identity`.
SELECT
    rowid,
    *,
    coalesce(min(copy_id) OVER (PARTITION BY call_id), call_id) AS identity,
    trace_id IS NOT NULL AS is_exported
FROM sightings
WHERE call_id IS NOT NULL AND role <> 'summary'
