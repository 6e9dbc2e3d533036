-- Gives each call of the component the transaction that it needs, whatever the database's defaults
-- are. Poolers refuse start-up options and share sessions, and Spin cannot safely send BEGIN, so it
-- all happens inside the one statement. These run under the session's search path until they set it.

create or replace function hookspin.limit_time() returns boolean
language plpgsql as $$
begin
    return pg_catalog.set_config('statement_timeout', '10s', true) is not null;
end $$;

-- A statement's timer starts before any function in it runs, unless none is set by then. So the
-- limit must be set while the parameters are bound, which is when Postgres checks a domain. A login
-- that is no worker fails here too, at a point where every Spin still passes the SQLSTATE on.
create domain hookspin.time_limit as boolean check (hookspin.limit_time());

-- Whether no pooler is in between. A pooler sets a client's name after it has connected, so only on
-- a direct connection is that name the session's default.
create or replace function hookspin.owns_session(application_name text) returns boolean
language sql volatile
return set_config('application_name', null, true) = application_name;

create or replace procedure hookspin.begin_call(application_name text)
language plpgsql as $$
begin
    -- Spin never closes a connection. It resets these when it next hands this one out.
    perform pg_catalog.set_config('idle_session_timeout', '10s', false), pg_catalog.set_config('statement_timeout', '10s', false)
    where hookspin.owns_session(application_name);
    -- A transaction's isolation cannot change once it has begun.
    commit;
    set transaction isolation level read committed;
    set local search_path = pg_catalog, pg_temp;
    -- An attempt must be durable before its request leaves, and an event before it is acknowledged.
    if current_setting('synchronous_commit') = 'off' then
        set local synchronous_commit = on;
    end if;
    if current_setting('transaction_timeout', true) <> '0' then
        perform set_config('transaction_timeout', '0', true);
    end if;
end $$;

-- A session stays read-only after the database's default is reset, or its name has moved to a new
-- primary. This ends such a session so that the pool opens another, unless it is itself that fresh.
create or replace function hookspin.end_stale_session() returns boolean
language sql volatile
return (
    select pg_terminate_backend(pid) from pg_stat_get_activity(pg_backend_pid())
    where current_setting('transaction_read_only')::boolean and query_start not between backend_start and backend_start + interval '1 second'
);
