-- A call seen in several sessions belongs to the one of lowest rank: an original starts no later than its copy,
-- and goes its own way, or ends, sooner. Among overlapping exports, the fullest copy of a session wins.
WITH shared AS (
    SELECT *, min(session_id) OVER calls <> max(session_id) OVER calls AS is_shared
    FROM billed_calls
    WINDOW calls AS (PARTITION BY identity)
)
SELECT
    session_id,
    arg_min(project_folder, (ordered_at, position, project_folder)) AS first_folder,
    row_number() OVER (
        ORDER BY
            bool_and(is_exported),
            CASE WHEN bool_and(is_exported) THEN count(DISTINCT identity) END DESC,
            min(ordered_at),
            min(ordered_at) FILTER (NOT is_shared) NULLS FIRST,
            max(ordered_at),
            session_id
    ) AS session_rank
FROM shared
GROUP BY session_id
