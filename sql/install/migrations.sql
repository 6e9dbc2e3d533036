-- Applies the numbered migrations. Like every install_ function, these are gone before the commit.

-- Refuses a ledger that this release must not touch. `checksums` holds one for each migration.
create function hookspin.install_check_history(checksums text[], release text) returns void
language plpgsql as $$
declare
    installed_version integer := case when to_regclass('hookspin.events') is not null then 3 end;
    installed_release text;
    changed integer;
begin
    if to_regprocedure('hookspin.installation()') is not null then
        select * into installed_version, installed_release from hookspin.installation();
    end if;
    -- A restore of the schema alone has the tables but not the list of their migrations.
    insert into hookspin.migrations (version) select generate_series(1, installed_version) on conflict do nothing;

    installed_version := (select max(version) from hookspin.migrations);
    if installed_version > cardinality(checksums) then
        raise object_not_in_prerequisite_state using message = format(
            'the ledger is at version %s and this release knows only version %s: use a newer hookspin',
            installed_version, cardinality(checksums));
    elsif string_to_array(substring(installed_release, '^[0-9.]+'), '.')::integer[]
        > string_to_array(substring(release, '^[0-9.]+'), '.')::integer[]
    then
        raise object_not_in_prerequisite_state using message = format(
            'the ledger has the functions of Hookspin %s and this is %s: use a newer hookspin', installed_release, release);
    end if;
    -- Version 3 has no such column.
    select min(version) into changed from hookspin.migrations where to_jsonb(migrations) ->> 'checksum' <> checksums[version];
    if changed is not null then
        raise object_not_in_prerequisite_state using message = format(
            'migration %s is not the one that this ledger applied: use a build of hookspin in which it is unchanged', changed);
    end if;
end $$;

create function hookspin.install_migration(number integer, statements text) returns void
language plpgsql as $$
begin
    if not exists (select from hookspin.migrations where version = number) then
        execute statements;
        insert into hookspin.migrations (version) values (number);
    end if;
end $$;

create function hookspin.install_record_history(checksums text[], release text, has_online_steps boolean) returns void
language plpgsql as $$
begin
    update hookspin.migrations
    set checksum = checksums[version], is_unfinished = has_online_steps and version = cardinality(checksums)
    where true;
    -- In a function, because that is part of the schema and so of every dump.
    perform hookspin.install_define(format(
        'create or replace function hookspin.installation(out version integer, out release text) '
        'language sql immutable as $body$ select %s, %L $body$', cardinality(checksums), release));
end $$;

-- Runs a file of sql/online inside the transaction, for a printed script, which has no "afterwards".
create function hookspin.install_online_step(statement text, is_batch boolean) returns void
language plpgsql as $$
declare
    unfinished constant text := hookspin.unfinished_index(statement);
    moved bigint;
begin
    if not is_batch then
        if unfinished is not null then
            execute 'drop index ' || unfinished;
        end if;
        -- Even when it has nothing to do, `create index` would wait for publishers.
        if hookspin.index_made_by(statement) is null then
            execute regexp_replace(statement, ' concurrently', '');
        end if;
        return;
    end if;
    loop
        execute statement into strict moved;
        exit when moved = 0;
    end loop;
end $$;
