-- The tokens with which the server reads pull requests and posts to them.
create table code_host_tokens (
    id bigint generated always as identity primary key,
    kind text not null,
    url text not null,
    account text not null,
    repositories text[] not null,
    encrypted_token bytea not null,
    unique (url, repositories)
);
