-- Makes the privileges those of grants.sql, and those that users gave on the names in it.

-- `is_unasked` marks the grantees that Postgres gives privileges by itself: PUBLIC, and whoever the
-- owner's default privileges name (on Supabase, its API roles).
create function hookspin.install_privileges()
returns table (
    kind text, name name, identity text, grantee text, privilege text, is_grantable boolean, is_ours boolean, is_unasked boolean
)
language sql stable as $$
    with objects (kind, name, identity, owner, acl) as (
        select 'routine', proname, oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner))
        from pg_proc where pronamespace = 'hookspin'::regnamespace
        union all
        select 'table', relname, oid::regclass::text, relowner, relacl from pg_class where relnamespace = 'hookspin'::regnamespace
        union all
        select 'schema', nspname, nspname, nspowner, nspacl from pg_namespace where nspname = 'hookspin'
    )
    select kind, name, identity, case granted.grantee when 0 then 'public' else granted.grantee::regrole::text end,
        granted.privilege_type, granted.is_grantable,
        granted.grantee::regrole::text in ('hookspin_publisher', 'hookspin_authority', 'hookspin_worker', 'hookspin_reader'),
        granted.grantee = 0
            or granted.grantee in (
                select (aclexplode(defaclacl)).grantee from pg_default_acl
                where defaclrole = owner and defaclnamespace in (0, 'hookspin'::regnamespace)
            )
    from objects, aclexplode(acl) as granted
    where granted.grantee <> owner
$$;

-- What users have granted. An unasked grantee that can execute a private function got all that it
-- holds from a restore, and one in a new ledger from the schema's creation.
create function hookspin.install_users_grants() returns jsonb
language sql stable as $$
    with granted as (select * from hookspin.install_privileges())
    select coalesce(jsonb_agg(granted), '[]') from granted
    where not is_ours and not (is_unasked and (
        to_regclass('hookspin.secrets') is null or grantee in (select grantee from granted where name = 'refuse')
    ))
$$;

create function hookspin.install_grants(statements text, users_grants jsonb) returns void
language plpgsql as $$
declare
    command text;
begin
    for command in
        select distinct format('revoke all on %s %s from %s cascade', kind, identity, grantee)
        from hookspin.install_privileges() where is_ours
    loop
        execute command;
    end loop;
    execute statements;

    for command in
        with granted as (
            select * from hookspin.install_privileges()
        ), documented as (
            select distinct kind, name, identity from granted where is_ours and grantee <> 'hookspin_worker'
        ), kept as (
            -- By name, so that a grant follows a function whose signature has changed.
            select documented.kind, documented.identity, given.grantee, given.privilege, given.is_grantable
            from documented join jsonb_to_recordset(users_grants)
                as given (kind text, name name, identity text, grantee text, privilege text, is_grantable boolean)
                using (kind, name)
            where given.identity = documented.identity or given.identity not in (select identity from documented)
        )
        select format('revoke %s on %s %s from %s cascade', privilege, kind, identity, grantee) from (
            select kind, identity, grantee, privilege from granted
            -- A role that was given the secrets' table is there to back up everything, new tables too.
            where is_unasked and not is_ours and (kind = 'routine' or grantee not in (
                select given ->> 'grantee' from jsonb_array_elements(users_grants) as given where given ->> 'name' = 'secrets'
            ))
            except select kind, identity, grantee, privilege from kept
        ) as unwanted
        union all
        select format('grant %s on %s %s to %s', privilege, kind, identity, grantee)
            || case when is_grantable then ' with grant option' else '' end
        from (table kept except select kind, identity, grantee, privilege, is_grantable from granted) as missing
    loop
        execute command;
    end loop;
end $$;

-- Grants each routine whose name and parameters begin with a pattern.
create function hookspin.install_grant_every(name text, grantee text) returns void
language plpgsql as $$
begin
    execute format('grant execute on routine %s to %I', (
        select string_agg(identity, ', ') from hookspin.install_definitions() where identity ~ ('^hookspin[.]' || name)
    ), grantee);
end $$;
