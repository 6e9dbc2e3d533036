-- Doubles for pg_net and Vault, which no package manager has, with their signatures and grants,
-- and the default privileges of a Supabase project. Nothing here sends a request or encrypts.
create schema net;
create unlogged table net.http_request_queue (
    id bigserial, method text not null, url text not null, headers jsonb, body bytea, timeout_milliseconds integer not null
);
create function net.http_post(
    url text, body jsonb default '{}', params jsonb default '{}',
    headers jsonb default '{"Content-Type": "application/json"}', timeout_milliseconds integer default 5000
) returns bigint language sql as $$
    insert into net.http_request_queue (method, url, headers, body, timeout_milliseconds)
    select 'POST', concat($1, '?' || string_agg(key || '=' || value, '&')), $4, convert_to($2::text, 'UTF8'), $5 from jsonb_each_text($3)
    returning id
$$;
grant usage on schema net to public;
grant all on all tables in schema net to public;
grant all on all sequences in schema net to public;

create schema vault;
create table vault.secrets (id uuid primary key default gen_random_uuid(), name text unique, secret text not null);
create view vault.decrypted_secrets as select *, secret as decrypted_secret from vault.secrets;
create function vault.create_secret(new_secret text, new_name text default null, new_description text default '', new_key_id uuid default null)
returns uuid language sql security definer set search_path = '' as $$
    insert into vault.secrets (name, secret) values (new_name, new_secret) returning id
$$;
revoke all on function vault.create_secret from public;
grant execute on function vault.create_secret to migrator;
grant usage on schema vault to migrator;
grant select, delete on vault.secrets, vault.decrypted_secrets to migrator;

alter default privileges for role migrator grant all on tables to anon, authenticated;
alter default privileges for role migrator grant all on functions to anon, authenticated;
alter default privileges for role migrator grant usage on schemas to anon, authenticated;
