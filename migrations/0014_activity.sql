-- When someone last did something to a session that left no event. Retention counts from the later of the two.
alter table sessions add column touched_at timestamptz;

-- When these were starred or decided was not recorded.
update sessions s set touched_at = now()
where decision is not null or outcome is not null
    or exists (select from stars where session_id = s.id)
    or exists (select from comments where session_id = s.id);

-- The rule of a restored backup. It deletes nothing until an admin saves it again.
alter table team add column suspended_retention_days integer;
