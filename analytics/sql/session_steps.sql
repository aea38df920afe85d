SELECT * EXCLUDE (round_pk, is_selected) FROM described_steps WHERE is_selected AND session = $session ORDER BY round_pk
