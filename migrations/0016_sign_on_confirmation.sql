-- When the identity provider or the proxy last vouched for the account.
alter table accounts add column vouched_at timestamptz;
update accounts set vouched_at = now() where id in (select account_id from identities);
