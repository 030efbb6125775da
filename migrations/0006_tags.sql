-- Tags are suggested without reading the sessions that have none.
create index sessions_with_tags on sessions (position) where tags <> '{}';
