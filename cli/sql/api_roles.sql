-- The roles that an API may give to requests from the internet, and the logins that it uses. $1 lists the roles
-- that the operator has named; with none, a login and a name that look like an API's count too.
with settings as (
    select setrole, setting from pg_db_role_setting, unnest(setconfig) as setting
    where starts_with(setting, 'pgrst.') and setdatabase in (0, (select oid from pg_database where datname = current_database()))
), named as (
    select oid from pg_roles
    where rolname = any ($1::text[] || '{anon, authenticated}'::text[])
        or 'pgrst.db_anon_role=' || rolname in (select setting from settings)
        or ($1 = '{}' and rolname ~* '(^|_)anon(ymous)?($|_)')
), logins as (
    select oid, rolname from pg_roles where rolcanlogin and not rolsuper and (
        rolname = 'authenticator' or oid in (select setrole from settings)
        or oid in (select usesysid from pg_stat_activity where datname = current_database() and application_name ilike 'postgrest%')
        -- PostgREST asks for a login that does nothing but take on other roles.
        or ($1 = '{}' and not rolinherit and not rolcreaterole and has_database_privilege(oid, current_database(), 'connect'))
    )
), taken as (
    select role.oid, logins.rolname as login from pg_roles as role join logins on pg_has_role(logins.oid, role.oid, 'member')
    -- One that passes over row security is the application's own service, such as Supabase's service_role.
    where role.oid <> logins.oid and role.rolname !~ '^(pg|hookspin)_' and not role.rolsuper and not role.rolbypassrls
)
select rolname::text as name, rolcanlogin as can_log_in, array(select login::text from taken where taken.oid = pg_roles.oid) as logins
from pg_roles where oid in (table named) or oid in (select oid from taken)
order by 1
