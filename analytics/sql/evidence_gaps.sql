-- How many steps lack each kind of evidence.
SELECT
    count(*) AS steps,
    count(*) FILTER (gap_seconds IS NULL) AS without_gap,
    count(*) FILTER (provider = 'claude' AND previous_ttl_seconds IS NULL) AS without_ttl,
    count(*) FILTER (compacted IS NULL) AS without_log_markers
FROM scoped_steps
WHERE is_selected AND previous_pk NOT NULL
