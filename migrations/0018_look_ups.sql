-- The versions of files that seats read with their look-up tools. Each is stored once for the
-- person who sent it, so that nobody can use a digest to reach or detect another person's file.
create table snapshot_files (
    id bigint generated always as identity primary key,
    -- The id of the sender's account, or 0 if the sender has none.
    uploader bigint not null,
    digest text not null,
    path text not null,
    executable boolean not null,
    contents bytea not null,
    uploaded_at timestamptz not null default now(),
    unique (uploader, digest, path, executable)
);

-- The default compression takes seconds for a large repository, but not every server has LZ4.
do $$
begin
    execute 'alter table snapshot_files alter column contents set compression lz4';
exception when feature_not_supported or syntax_error then
    null;
end $$;

-- The files of each snapshot, as runs of consecutive ids. Files that are sent together get such a
-- run, so a second snapshot of a large repository takes only a few rows.
create table snapshot_ranges (
    session_id text not null references sessions on delete cascade,
    snapshot text not null,
    ids int8range not null,
    primary key (session_id, snapshot, ids)
);
create index snapshot_ranges_by_file on snapshot_ranges using gist (ids);

-- A file is deleted with the last session that has it. A transaction that adds a snapshot holds the
-- same advisory lock in shared mode, so its files cannot be deleted before it commits.
create function delete_unused_snapshot_files() returns trigger language plpgsql as $$
begin
    if exists (select from deleted_ranges) then
        perform pg_advisory_xact_lock(hashtextextended('snapshot files', 0));
        delete from snapshot_files f using deleted_ranges d
        where f.id >= lower(d.ids) and f.id < upper(d.ids)
          and not exists (select from snapshot_ranges r where r.ids @> f.id);
    end if;
    return null;
end $$;
create trigger delete_unused_files after delete on snapshot_ranges
    referencing old table as deleted_ranges
    for each statement execute function delete_unused_snapshot_files();

-- The search service that an admin has added on the Models page.
create table search_service (
    only_row boolean primary key default true check (only_row),
    kind text not null,
    base_url text,
    encrypted_key bytea
);
