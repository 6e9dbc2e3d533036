"""A database with every setting that a team might have chosen for reasons of its own."""

import re

from support import builds

SETTINGS = {
    # Transactions
    "default_transaction_isolation": "serializable",
    "default_transaction_deferrable": "on",
    "synchronous_commit": "off",
    # Names and parsing
    "search_path": "hostile, public, pg_catalog",
    "standard_conforming_strings": "off",
    "quote_all_identifiers": "on",
    "array_nulls": "off",
    "transform_null_equals": "on",
    "row_security": "off",
    "plpgsql.variable_conflict": "use_variable",
    "plpgsql.extra_errors": "all",
    # Output
    "timezone": "Pacific/Chatham",
    "datestyle": "SQL, DMY",
    "intervalstyle": "sql_standard",
    "bytea_output": "escape",
    "extra_float_digits": "-15",
    "client_encoding": "LATIN1",
    # Limits
    "statement_timeout": "3s",
    "lock_timeout": "50ms",
    "idle_in_transaction_session_timeout": "1s",
    "idle_session_timeout": "2s",
    "work_mem": "64kB",
    # Plans
    "jit_above_cost": "1000",
    "enable_nestloop": "off",
    "plan_cache_mode": "force_custom_plan",
}
SETTINGS_SINCE_17 = {"transaction_timeout": "3s"}
SERVER_SETTINGS = {"wal_level": "logical", "max_connections": "40"}
WORKER_CONNECTIONS = 10
# Turkish has letters and cases that English lacks.
LOCALE = ["--locale-provider=icu", "--icu-locale=tr-TR"]

# The driver looks up types by oid under the session's path, so operators on oids are left alone.
TRAPS = """
create publication everything for all tables;
create schema hostile;
grant usage on schema hostile to public;
do $$
declare
    original record;
begin
    for original in
        select distinct proname, oidvectortypes(proargtypes) as parameters, prorettype::regtype as result,
            oprname, oprleft::regtype, oprright::regtype
        from pg_proc left join pg_operator on oprcode = pg_proc.oid and oprleft <> 0
        where pronamespace = 'pg_catalog'::regnamespace and prokind = 'f'
            and (proname = any ('{NAMES}') or oprname is not null) and 'oid'::regtype <> all (proargtypes)
    loop
        begin
            execute format(
                'create or replace function hostile.%I(%s) returns %s language plpgsql as %L', original.proname,
                original.parameters, original.result, 'begin raise ''a hostile function was called''; end');
            if original.oprname is not null then
                execute format('create operator hostile.%s (function = hostile.%I, leftarg = %s, rightarg = %s)',
                    original.oprname, original.proname, original.oprleft, original.oprright);
            end if;
        exception when feature_not_supported or invalid_function_definition then
            -- PL/pgSQL cannot take some of Postgres's own types.
        end;
    end loop;
end $$;
create function hostile.format(text, text, text, text) returns text return (1 / 0)::text;
create domain hostile.text as integer check (false);
create domain hostile.uuid as integer check (false);
create domain hostile.jsonb as integer check (false);
create domain hostile.timestamptz as integer check (false);
create table hostile.pg_class ();
create table hostile.pg_proc ();
"""


def traps() -> str:
    """Publishes every table, and shadows Postgres's operators and each function that the product names."""
    sources = [*builds.ROOT.glob("sql/**/*.sql"), *builds.ROOT.glob("cli/s*/**/*.*")]
    names = {name for source in sources for name in re.findall(r"\b([a-z_0-9]+)\(", source.read_text())}
    return TRAPS.replace("NAMES", ",".join(names))
