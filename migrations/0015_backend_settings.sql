-- A row with no kind only adds settings to a backend that the environment or config.toml sets up.
alter table backends
    alter column kind drop not null,
    add column encrypted_headers bytea,
    add column context_tokens bigint check (context_tokens > 0),
    add column images boolean,
    add column prices jsonb not null default '{}',
    add constraint connection_needs_a_kind check (kind is not null or (base_url is null and encrypted_key is null));

-- The price table that an admin has loaded in place of the bundled one.
create table price_table (
    only_row boolean primary key default true check (only_row),
    digest text not null,
    body text not null
);

-- What caps count for calls whose price is unknown.
alter table spending add column assumed_usd float8 not null default 0;
