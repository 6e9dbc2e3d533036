-- This path keeps anybody's function from posing as one of Postgres's, and makes the catalog spell
-- every name with its schema.
set local search_path = pg_catalog, pg_temp;
set local quote_all_identifiers = off;
set local standard_conforming_strings = on;
set local jit = off;
-- Limits meant for the application's requests would cut a migration short.
select set_config(name, '0', true) from pg_settings
where name in ('statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout');
