-- Makes the functions, scratch types and triggers those of this release. What is unchanged keeps its
-- identity, because the application may be calling it, and users' objects may depend on it.

-- Defining something again writes a new catalog row, so its row shows whether that has happened.
create function hookspin.install_definitions()
returns table (rank integer, kind text, identity text, id oid, stamp text)
language sql stable as $$
    select 1, 'trigger', format('%I on %s', tgname, tgrelid::regclass), pg_trigger.oid, coalesce(pg_description.xmin, pg_trigger.xmin)::text
    from pg_trigger join pg_class on pg_class.oid = tgrelid join pg_proc on pg_proc.oid = tgfoid
    left join pg_description on classoid = 'pg_trigger'::regclass and objoid = pg_trigger.oid
    where relnamespace = 'hookspin'::regnamespace and pronamespace = relnamespace
    union all
    select 2, 'routine', oid::regprocedure::text, oid, xmin::text from pg_proc where pronamespace = 'hookspin'::regnamespace
    union all
    select 3, 'type', pg_type.oid::regtype::text, pg_type.oid, coalesce(pg_description.xmin, pg_type.xmin)::text
    from pg_type
    left join pg_class on pg_class.oid = typrelid
    left join pg_description on classoid = 'pg_type'::regclass and objoid = pg_type.oid
    where typnamespace = 'hookspin'::regnamespace and (typtype = 'd' or relkind = 'c')
$$;

create function hookspin.install_mark_stale() returns void
language sql as $$
    select set_config('hookspin.stale', array(select id || '/' || stamp from hookspin.install_definitions())::text, true)
$$;

-- What has not been defined since install_mark_stale.
create function hookspin.install_stale() returns table (rank integer, kind text, identity text, id oid)
language sql stable as $$
    select rank, kind, identity, id from hookspin.install_definitions()
    where id || '/' || stamp in (select unnest(current_setting('hookspin.stale')::text[]))
$$;

-- Drops a definition. One that is still in use gets another name until its users have been replaced.
create function hookspin.install_retire(kind text, identity text, id oid) returns void
language plpgsql as $$
begin
    execute format('drop %s %s', kind, identity);
exception when dependent_objects_still_exist then
    if identity !~ '^hookspin[.]retired_' then
        execute format('alter %s %s rename to %I', kind, identity,
            left(format('retired_%s_%s', id, substring(identity, '^hookspin[.]([a-z0-9_]+)')), 63));
    end if;
end $$;

create function hookspin.install_define(statement text) returns void
language plpgsql as $$
declare
    name constant text := substring(statement, '^create [a-z ]+ (hookspin[.][a-z0-9_]+)');
    checksum constant text := encode(sha256(convert_to(statement, 'UTF8')), 'hex');
    trigger constant text[] := regexp_match(statement, '^create or replace trigger ([a-z_]+) [^.]* on (hookspin[.][a-z_]+)');
begin
    if statement ~ '^create (type|domain) ' then
        if obj_description(to_regtype(name), 'pg_type') is distinct from checksum or exists (
            -- It holds a type that has just been replaced.
            select from pg_type join pg_attribute on attrelid = typrelid where pg_type.oid = to_regtype(name) and atttypid::regtype::text ~ 'retired_'
        ) then
            perform hookspin.install_retire('type', name, to_regtype(name)) where to_regtype(name) is not null;
            execute statement;
        end if;
        execute format('comment on type %s is %L', name, checksum);
        return;
    elsif trigger is not null then
        -- Replacing a trigger would wait for publishers, and make them wait.
        if not exists (
            select from pg_trigger
            where tgname = trigger[1] and tgrelid = trigger[2]::regclass and tgenabled <> 'D' and obj_description(oid, 'pg_trigger') = checksum
                and tgfoid::regproc::text !~ 'retired_'
        ) then
            execute statement;
        end if;
        execute format('comment on trigger %I on %s is %L', trigger[1], trigger[2], checksum);
        return;
    end if;
    begin
        execute statement;
    exception when invalid_function_definition or wrong_object_type then
        -- Its result, a parameter's name or its kind has changed.
        perform hookspin.install_retire(kind, identity, id) from hookspin.install_stale() where starts_with(identity, name || '(');
        execute statement;
    end;
end $$;

-- Renaming writes a new row too, so a retired definition is known by its name.
create function hookspin.install_retire_stale() returns void
language plpgsql as $$
declare
    stale record;
begin
    for stale in select * from hookspin.install_stale() where identity !~ '^hookspin[.]install_' order by rank loop
        perform hookspin.install_retire(stale.kind, stale.identity, stale.id);
    end loop;
end $$;

-- Whatever still depends on a retired definition is not ours, and is never dropped with it.
create function hookspin.install_drop_retired() returns void
language plpgsql as $$
declare
    retired record;
    dependents text;
begin
    for retired in
        select kind, string_agg(identity, ', ') as identities from hookspin.install_definitions()
        where identity ~ '^hookspin[.]retired_' group by rank, kind order by rank
    loop
        execute format('drop %s %s', retired.kind, retired.identities);
    end loop;
exception when dependent_objects_still_exist then
    get stacked diagnostics dependents = pg_exception_detail;
    raise object_not_in_prerequisite_state using message = format(
        'this release removes something that you use (%s): drop what depends on it, and migrate again',
        replace(regexp_replace(dependents, 'retired_[0-9]+_', '', 'g'), chr(10), '; '));
end $$;

create function hookspin.install_clean_up() returns void
language plpgsql as $$
begin
    perform set_config('hookspin.stale', '', true);
    execute 'drop function ' || (
        select string_agg(identity, ', ') from hookspin.install_definitions() where identity ~ '^hookspin[.]install_'
    );
end $$;
