SELECT round_pk FROM scoped_steps WHERE is_selected
