-- Which of a table's changes become events, as a trigger's arguments say.

-- `columns` are in the payload's order. The templates take those columns' JSON values.
create type hookspin.watch as (
    prefix text, workspace_column text, fixed_workspace text, columns text[], data_template text, key_template text
);

-- The arguments are the event types' prefix, the column that holds the workspace id (or `=` and a fixed id), and the
-- columns to send. The row's key comes first, with `+` between its columns. Raises what is wrong with them.
create or replace function hookspin.watch_of(target regclass, arguments text[]) returns hookspin.watch
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
    -- A trigger's arguments count from 0.
    given constant text[] := arguments[:];
    named constant text[] := regexp_split_to_array(btrim(array_to_string(given[3:], ',')), E'\\s*,\\s*');
    key constant text[] := regexp_split_to_array(named[1], E'\\s*[+]\\s*');
    watch hookspin.watch;
    name text;
    is_readable boolean;
begin
    if (cardinality(given) >= 3) is not true then
        raise exception 'the trigger on % must name an event prefix, the workspace column and the columns to send', target using errcode = 'PT422';
    end if;
    watch.prefix := btrim(given[1]);
    if not hookspin.is_event_type(watch.prefix || '.created') then
        raise exception 'the trigger on % has the prefix "%", which cannot begin an event type', target, watch.prefix using errcode = 'PT422';
    end if;
    watch.fixed_workspace := substring(btrim(given[2]), E'^=\\s*(.+)');
    watch.workspace_column := case when watch.fixed_workspace is null then btrim(given[2]) end;
    -- This raises for a column that is missing. A query of the catalogue would see it as of the writer's snapshot.
    foreach name in array array_remove(key || named[2:] || watch.workspace_column, null) loop
        is_readable := has_column_privilege(target, name, 'select');
    end loop;

    foreach name in array key || named[2:] loop
        continue when name = any (watch.columns);
        watch.columns := watch.columns || name;
        watch.data_template := concat_ws(', ', watch.data_template, replace(to_json(name)::text, '%', '%%') || ': %s');
    end loop;
    watch.data_template := '{' || watch.data_template || '}';
    foreach name in array key loop
        watch.key_template := concat_ws(',', watch.key_template, '%' || array_position(watch.columns, name) || '$s');
    end loop;
    return watch;
end $$;

-- The setting names its transaction, so that one left on a pooled connection mutes nobody else.
create or replace function hookspin.mute_row_changes(is_muted boolean default true) returns void
language sql set search_path = pg_catalog, pg_temp as $$
    select set_config('hookspin.muted', case when is_muted then pg_current_xact_id()::text else '' end, true)
$$;
