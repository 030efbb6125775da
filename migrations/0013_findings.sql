-- What each review knows of the findings of its branch. A finding stands as its newest row has it,
-- among the rows of the reviews that a reader may see. So a private review's rows stay private, and
-- deleting a review deletes what only it knew.
create table findings (
    session_id text not null references sessions on delete cascade,
    -- Its id in that session, and its number on the branch. They differ only for a review from before
    -- this migration, when each person numbered their own.
    id bigint not null,
    branch text not null,
    number bigint not null,
    -- The finding as it is without any dismissal.
    body json not null,
    dismissal text,
    -- When each of those two was last changed, by this review or by the one that it has it from, in
    -- microseconds. Reviews can overlap, so the newest review does not always know best.
    changed_at bigint not null,
    dismissed_at bigint not null,
    primary key (session_id, id)
);

create index findings_by_branch on findings (branch, number);

create table repository_dismissals (
    session_id text not null references sessions on delete cascade,
    id bigint not null,
    repository text not null,
    body json not null,
    at timestamptz not null default now(),
    primary key (session_id, id)
);

create index repository_dismissals_by_repository on repository_dismissals (repository);

-- The findings of an older review, or of one from an older backup, get their rows when its branch is
-- next read.
alter table sessions add column has_finding_rows boolean not null default false;
