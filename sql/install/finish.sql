-- New objects come with grants that nobody asked for: PUBLIC's on functions, and whatever the
-- migrating role's default privileges add (on Supabase, its API roles). Take those back.
do $$
declare
    unwanted record;
begin
    for unwanted in
        with objects (kind, name, owner, privileges) as (
            select 'function', oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner))
            from pg_proc where pronamespace = 'hookspin'::regnamespace
            union all
            select 'table', oid::regclass::text, relowner, relacl
            from pg_class where relnamespace = 'hookspin'::regnamespace
            union all
            select 'schema', nspname::text, nspowner, nspacl from pg_namespace where nspname = 'hookspin'
        )
        select distinct objects.kind, objects.name,
            case granted.grantee when 0 then 'public' else granted.grantee::regrole::text end as grantee
        from objects, aclexplode(objects.privileges) as granted
        where granted.grantee <> objects.owner
            and granted.grantee::regrole::text not like 'hookspin\_%'
            and (granted.grantee = 0 or granted.grantee in (
                select (aclexplode(defaclacl)).grantee from pg_default_acl where defaclrole = objects.owner
            ))
    loop
        execute format('revoke all on %s %s from %s', unwanted.kind, unwanted.name, unwanted.grantee);
    end loop;
end $$;
