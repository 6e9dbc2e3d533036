-- Making a table's triggers, and checking them.

-- A row's triggers fire in the order of their names, and this sorts before any that needs no quotes.
create or replace function hookspin.trigger_name_prefix() returns text
language sql immutable as $$
    select '0_hookspin_'
$$;

create or replace function hookspin.publishing_triggers()
returns table (target regclass, name name, is_for_rows boolean, is_disabled boolean, arguments text[])
language sql stable set search_path = pg_catalog, pg_temp as $$
    select tgrelid, tgname, tgtype & 1 = 1, tgenabled = 'D', array(
        select btrim(convert_from(decode(argument[1], 'hex'), getdatabaseencoding()))
        from regexp_matches(encode(tgargs, 'hex'), '((?:[1-9a-f].|0[1-9a-f])*)00', 'g') as argument
    )
    from pg_trigger where tgfoid = 'hookspin.publish_row_change'::regproc and tgparentid = 0
$$;

-- A statement's triggers miss the rows that are written through a parent table, or straight to a child.
create or replace function hookspin.has_relatives(target regclass) returns boolean
language sql stable set search_path = pg_catalog, pg_temp as $$
    select relkind <> 'r' or exists (select from pg_inherits where target in (inhrelid, inhparent)) from pg_class where oid = target
$$;

-- Partitions take their parent's triggers, but tables that inherit do not.
create or replace function hookspin.heirs_of(target regclass) returns setof regclass
language sql stable set search_path = pg_catalog, pg_temp as $$
    select inhrelid::regclass from pg_inherits join pg_class on oid = inhrelid where inhparent = target and not relispartition
$$;

-- The application's own AFTER triggers. If one writes to the table before ours has fired, the later change is published first.
create or replace function hookspin.other_triggers(target regclass) returns table (name name, is_for_rows boolean)
language sql stable set search_path = pg_catalog, pg_temp as $$
    select tgname, tgtype & 1 = 1 from pg_trigger
    where tgrelid = target and tgtype & 2 = 0 and not tgisinternal and not tginitdeferred and tgfoid <> 'hookspin.publish_row_change'::regproc
$$;

-- Makes or replaces a table's triggers for one prefix, with the caller's rights.
create or replace function hookspin.watch_table(target regclass, variadic arguments text[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    watch constant hookspin.watch := hookspin.watch_of(target, arguments);
    stem constant text := hookspin.trigger_name_prefix() || case when octet_length(watch.prefix) > 40 then md5(watch.prefix) else watch.prefix end;
    listed constant text := (select string_agg(quote_literal(argument), ', ') from unnest(arguments) as argument);
    is_for_rows constant boolean := hookspin.has_relatives(target) or exists (select from hookspin.other_triggers(target));
    earlier record;
    operation text;
    transition text;
begin
    if watch.fixed_workspace is not null and not hookspin.is_tenant(watch.fixed_workspace) then
        raise exception 'nothing can be published to the workspace "%"', watch.fixed_workspace using errcode = 'PT422';
    end if;
    for earlier in select * from hookspin.publishing_triggers() as made where made.target = watch_table.target and made.arguments[1] = watch.prefix loop
        -- Another's condition or workspace must not be dropped unseen. A column that is gone was renamed.
        if not starts_with(earlier.name, stem) or earlier.arguments[2] <> btrim(arguments[2]) and (
            starts_with(earlier.arguments[2], '=') or exists (select from pg_attribute where attrelid = target and attname = earlier.arguments[2])
        ) then
            raise exception 'the trigger "%" on % publishes with this prefix already: drop it first, in the same transaction', earlier.name, target
                using errcode = 'PT409';
        end if;
        execute format('drop trigger %I on %s', earlier.name, target);
    end loop;
    for operation, transition in values
        ('insert', 'new table as new_rows'), ('update', 'old table as old_rows new table as new_rows'), ('delete', 'old table as old_rows')
    loop
        execute format('create trigger %I after %s on %s %s execute function hookspin.publish_row_change(%s)',
            stem || '_' || operation, operation, target,
            case when is_for_rows then 'for each row' else 'referencing ' || transition || ' for each statement' end, listed);
    end loop;
    perform hookspin.watch_table(heir, variadic arguments) from hookspin.heirs_of(target) as heir;
end $$;

-- For `doctor`: what is wrong with the triggers that publish, and what may be. Both are null for a sound one.
create or replace function hookspin.check_watches() returns table (trigger text, fault text, risk text)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
    watched record;
begin
    for watched in select * from hookspin.publishing_triggers() order by target, name loop
        trigger := format('%I on %s', watched.name, watched.target);
        risk := coalesce((
            select format('it misses the rows of %s', heir) from hookspin.heirs_of(watched.target) as heir
            where not exists (select from hookspin.publishing_triggers() as made where made.target = heir and made.arguments[1] = watched.arguments[1])
            limit 1
        ), (
            select format('events are out of order if %I, which fires first, writes to the table', other.name)
            from hookspin.other_triggers(watched.target) as other
            where (not other.is_for_rows, other.name) < (not watched.is_for_rows, watched.name) limit 1
        ));
        begin
            perform hookspin.watch_of(watched.target, watched.arguments);
            fault := case
                when not watched.is_for_rows and hookspin.has_relatives(watched.target) then 'it misses writes through a parent or child table'
                when watched.is_disabled then 'it is disabled'
            end;
        exception when sqlstate 'PT422' or undefined_column then
            fault := sqlerrm || ', so writes fail';
        end;
        return next;
    end loop;
end $$;
