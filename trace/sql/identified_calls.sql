-- Sightings from logs and exports. All sightings of one billed call share an `identity`.
SELECT sightings.rowid, sightings.*, coalesce(copies.copy_id, call_id) AS identity, trace_id IS NOT NULL AS is_exported
FROM sightings
LEFT JOIN (SELECT call_id, min(copy_id) AS copy_id FROM sightings WHERE copy_id IS NOT NULL GROUP BY call_id) AS copies
    USING (call_id)
WHERE call_id IS NOT NULL AND role IN ('call', 'side')
