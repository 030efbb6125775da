-- What the models are told about whoever asks.
alter table team add column background text not null default '';

-- Account 0 is whoever has no account.
create table backgrounds (
    account_id bigint primary key,
    text text not null
);

-- The personal background that a session started with. It is kept out of the session's log, which
-- colleagues may read, export and fork.
create table session_backgrounds (
    session_id text primary key references sessions on delete cascade,
    account_id bigint not null,
    text text not null,
    -- Whether its owner asked for it to be sent although the team can read the session.
    is_for_team boolean not null
);

create index session_backgrounds_by_account on session_backgrounds (account_id);

alter table presets add column documents json not null default '[]';

alter table sessions
    -- Unknown for a decision from before this migration.
    add column decided_on date,
    -- Whether its tags, decision, outcome and comments are in `passages`. Those of an older session,
    -- or of one from an older backup, are added when the database is next opened.
    add column is_filing_indexed boolean not null default false;

create index sessions_with_filing_to_index on sessions (position) where not is_filing_indexed;

-- A comment's words leave the index with the comment.
alter table passages add column comment_id bigint references comments on delete cascade;

create index passages_by_comment on passages (comment_id) where comment_id is not null;
