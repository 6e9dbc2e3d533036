do $$
begin
    if current_setting('server_version_num')::integer < 150000 then
        raise exception 'Hookspin needs PostgreSQL 15 or later';
    end if;
    if current_setting('server_encoding') <> 'UTF8' then
        raise exception 'Hookspin needs a UTF8 database, and this one is %', current_setting('server_encoding');
    end if;
    if to_regnamespace('hookspin') is null then
        create schema hookspin;
    end if;
end $$;

do $$
declare
    role_name text;
begin
    foreach role_name in array
        array['hookspin_publisher', 'hookspin_authority', 'hookspin_worker', 'hookspin_reader']
    loop
        continue when to_regrole(role_name) is not null;
        begin
            execute format('create role %I nologin', role_name);
        exception
            -- Roles belong to the cluster, so another database's migration may get there first.
            when duplicate_object or unique_violation then null;
            when insufficient_privilege then
                raise exception 'role % is missing: create it, or migrate as a role with CREATEROLE', role_name;
        end;
    end loop;
end $$;

create table if not exists hookspin.migrations (
    version integer primary key,
    applied_at timestamptz not null default now()
);

-- What a migration makes must belong to the ledger's owner, whose rights its definers run with.
do $$
declare
    owner constant name := (select pg_get_userbyid(relowner) from pg_class where oid = 'hookspin.migrations'::regclass);
begin
    if owner <> current_user then
        perform set_config('role', owner, true);
    end if;
exception when insufficient_privilege then
    raise insufficient_privilege using message = format('the ledger belongs to the role %s: migrate as that role', owner);
end $$;
