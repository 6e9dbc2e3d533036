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
    existing name[];
    name text;
begin
    if (cardinality(given) >= 3) is not true then
        raise exception 'the trigger on % must name an event prefix, the workspace column and the columns to send', target using errcode = 'PT422';
    end if;
    watch.prefix := btrim(given[1]);
    watch.fixed_workspace := substring(btrim(given[2]), E'^=\\s*(.+)');
    watch.workspace_column := case when watch.fixed_workspace is null then btrim(given[2]) end;
    existing := array(select attname from pg_attribute where attrelid = target and attnum > 0);
    foreach name in array array_remove(key || named[2:] || watch.workspace_column, null) loop
        if not name::name = any (existing) then
            raise exception 'the trigger names the column "%", which % does not have', name, target using errcode = 'PT422';
        end if;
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

-- A statement's triggers miss the rows that are written through a parent table, or straight to a child.
create or replace function hookspin.needs_row_triggers(target regclass) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
    select relkind <> 'r' or exists (select from pg_inherits where target in (inhrelid, inhparent)) from pg_class where oid = target
$$;

-- Makes or replaces a table's triggers for one prefix, with the caller's rights.
create or replace function hookspin.watch_table(target regclass, variadic arguments text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    watch constant hookspin.watch := hookspin.watch_of(target, arguments);
    name constant text := 'hookspin_' || case when octet_length(watch.prefix) > 40 then md5(watch.prefix) else watch.prefix end;
    listed constant text := (select string_agg(quote_literal(argument), ', ') from unnest(arguments) as argument);
    earlier name;
    operation text;
    transition text;
begin
    -- A trigger with this prefix that was made by hand would publish every change a second time.
    for earlier in
        select tgname from pg_trigger
        where tgrelid = target and tgfoid = 'hookspin.publish_row_change'::regproc
            and btrim(convert_from(substr(tgargs, 1, position(decode('00', 'hex') in tgargs) - 1), getdatabaseencoding())) = watch.prefix
    loop
        execute format('drop trigger %I on %s', earlier, target);
    end loop;
    for operation, transition in values
        ('insert', 'new table as new_rows'), ('update', 'old table as old_rows new table as new_rows'), ('delete', 'old table as old_rows')
    loop
        execute format('create trigger %I after %s on %s %s execute function hookspin.publish_row_change(%s)',
            name || '_' || operation, operation, target,
            case when hookspin.needs_row_triggers(target) then 'for each row' else 'referencing ' || transition || ' for each statement' end, listed);
    end loop;
end $$;

-- The setting names its transaction, so that one left on a pooled connection mutes nobody else.
create or replace function hookspin.mute_row_changes(is_muted boolean default true) returns void
language sql set search_path = pg_catalog, pg_temp as $$
    select set_config('hookspin.muted', case when is_muted then pg_current_xact_id()::text else '' end, true)
$$;

-- For `doctor`: what is wrong with the triggers that publish. `fault` is null for a sound one.
create or replace function hookspin.check_watches() returns table (trigger text, fault text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
    watched record;
begin
    for watched in
        select tgname, tgrelid::regclass as target, tgtype & 1 = 1 as is_for_rows, tgenabled, array(
            select convert_from(decode(argument[1], 'hex'), getdatabaseencoding())
            from regexp_matches(encode(tgargs, 'hex'), '((?:[1-9a-f].|0[1-9a-f])*)00', 'g') as argument
        ) as arguments
        from pg_trigger where tgfoid = 'hookspin.publish_row_change'::regproc and tgparentid = 0 order by 2, 1
    loop
        trigger := format('%I on %s', watched.tgname, watched.target);
        begin
            perform hookspin.check_event_type((hookspin.watch_of(watched.target, watched.arguments)).prefix || '.created');
            fault := case
                when not watched.is_for_rows and hookspin.needs_row_triggers(watched.target) then 'it misses writes through a parent or child table'
                when watched.tgenabled = 'D' then 'it is disabled'
            end;
        exception when sqlstate 'PT422' then
            fault := sqlerrm || ', so writes fail';
        end;
        return next;
    end loop;
end $$;
