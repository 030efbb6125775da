-- The documents that a person has added to a form, which refers to them by id. They expire.
create table uploaded_documents (
    account_id bigint not null,
    id text not null,
    document bytea not null,
    uploaded_at timestamptz not null default now(),
    primary key (account_id, id)
);

-- The comments whose deletion can still be undone.
create table deleted_comments (
    id bigint primary key,
    session_id text not null references sessions on delete cascade,
    turn integer not null,
    author text,
    text text not null,
    at timestamptz not null,
    deleted_by text,
    deleted_at timestamptz not null default now()
);

-- Whether a new day to look at the decision again was set after its outcome was recorded.
alter table sessions add column review_reopened boolean not null default false;

drop index sessions_to_review;
create index sessions_to_review on sessions (review_on) where review_on is not null;
