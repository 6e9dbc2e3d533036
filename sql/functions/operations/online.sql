-- The index that a step of sql/online makes, once it exists.
create or replace function hookspin.index_made_by(statement text) returns regclass
language sql stable as $$
    select to_regclass('hookspin.' || substring(statement, 'if not exists ([a-z0-9_]+)'))
$$;

-- That index, if an interrupted build has left it invalid. `if not exists` would take it for a finished one.
create or replace function hookspin.unfinished_index(statement text) returns text
language sql stable as $$
    select indexrelid::regclass::text from pg_index where indexrelid = hookspin.index_made_by(statement) and not indisvalid
$$;
