-- The index that a step of sql/online makes, if an interrupted build has left it invalid.
-- `if not exists` would take that for a finished one.
create or replace function hookspin.unfinished_index(statement text) returns text
language sql stable as $$
    select indexrelid::regclass::text from pg_index
    where indexrelid = to_regclass('hookspin.' || substring(statement, 'if not exists ([a-z0-9_]+)')) and not indisvalid
$$;
