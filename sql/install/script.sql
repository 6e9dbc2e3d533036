-- Installs or upgrades the ledger of Hookspin {{release}}. It is one statement, so it is atomic on its own
-- and inside a migration tool's transaction, and it leaves that transaction's settings as they were.
do $hookspin$
declare
    callers_search_path constant pg_catalog.text := pg_catalog.current_setting('search_path');
    callers_settings pg_catalog.jsonb;
    gives_up_at pg_catalog.timestamptz;
    has_waited pg_catalog.bool := false;
    has_turn pg_catalog.bool := false;
    users_grants pg_catalog.jsonb;
begin
    -- First of all, so that nobody's function can pose as one of Postgres's.
    perform pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    callers_settings := (
        select jsonb_object_agg(name, current_setting(name))
        from unnest('{lock_timeout, client_min_messages, check_function_bodies, quote_all_identifiers, jit, role}'::text[]) as name
    );
    -- Publishers queue behind a lock that is being waited for. This is also shorter than the
    -- deadlock timeout, so the migration is the one that gives way.
    set local lock_timeout = '200ms';
    set local client_min_messages = warning;
    -- A body may mention a function that comes later.
    set local check_function_bodies = off;
    set local quote_all_identifiers = off;
    -- Compiling a query on the catalog takes far longer than running it.
    set local jit = off;

    gives_up_at := clock_timestamp() + interval '2 minutes';
    loop
        begin
            -- These locks are kept through every later try. Concurrent migrators wait for the first.
            -- The second stops the old release's runs, which would otherwise keep the tables busy.
            if not has_turn then
                perform pg_advisory_xact_lock(hashtext('hookspin.migrate'));
                if to_regclass('hookspin.migrations') is not null then
                    if (select max(version) from hookspin.migrations) < {{version}} then
                        lock table hookspin.migrations;
                    end if;
                end if;
                has_turn := true;
                continue;
            end if;
{{steps}}
            exit;
        exception when lock_not_available or deadlock_detected then
            if clock_timestamp() > gives_up_at then
                raise;
            elsif not has_waited then
                raise info 'Waiting for another transaction that is using the ledger.';
            end if;
            has_waited := true;
            perform pg_sleep(0.2 + 0.4 * random());
        end;
    end loop;

    perform set_config(key, value, true) from jsonb_each_text(callers_settings);
    perform set_config('search_path', callers_search_path, true);
end $hookspin$;
