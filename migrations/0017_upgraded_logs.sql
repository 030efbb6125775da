-- Whether the session's log is known to have the current shape. The program converts the logs of
-- the other sessions when it opens the database, and after it restores a backup.
alter table sessions add column is_upgraded boolean not null default false;
create index sessions_to_upgrade on sessions (created_at, position) where not is_upgraded;
