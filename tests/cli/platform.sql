-- Doubles for pg_net and Vault, which no package manager has, with their signatures and grants,
-- and the default privileges of a Supabase project. Nothing here sends a request or encrypts.
create schema net;
create table net.http_request_queue (
    id bigserial, url text not null, headers jsonb not null, body jsonb, timeout_milliseconds integer not null
);
create function net.http_post(
    url text, body jsonb default '{}', params jsonb default '{}',
    headers jsonb default '{"Content-Type": "application/json"}', timeout_milliseconds integer default 5000
) returns bigint language sql as $$
    insert into net.http_request_queue (url, headers, body, timeout_milliseconds) values ($1, $4, $2, $5) returning id
$$;
grant usage on schema net to public;
grant all on all tables in schema net to public;
grant all on all sequences in schema net to public;

create schema vault;
create table vault.secrets (id uuid primary key default gen_random_uuid(), name text unique, secret text not null);
create view vault.decrypted_secrets as select *, secret as decrypted_secret from vault.secrets;
create function vault.create_secret(new_secret text, new_name text default null, new_description text default '')
returns uuid language sql security definer set search_path = '' as $$
    insert into vault.secrets (name, secret) values (new_name, new_secret) returning id
$$;
grant usage on schema vault to migrator;
grant select, delete on vault.secrets, vault.decrypted_secrets to migrator;

alter default privileges for role migrator grant all on tables to anon, authenticated;
alter default privileges for role migrator grant all on functions to anon, authenticated;
alter default privileges for role migrator grant usage on schemas to anon, authenticated;
