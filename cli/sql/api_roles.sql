-- The roles that an API may give to requests from the internet, and the logins that it connects as. $1 lists the roles
-- that the operator has named. With $2, a login and a name that look like an API's count too.
with settings as (
    select setrole, setting from pg_db_role_setting, unnest(setconfig) as setting
    where starts_with(setting, 'pgrst.') and setdatabase in (0, (select oid from pg_database where datname = current_database()))
), named as (
    select oid from pg_roles
    where rolname = any ($1::text[] || '{anon, authenticated}'::text[])
        or 'pgrst.db_anon_role=' || rolname in (select setting from settings)
        or ($2 and rolname ~* '(^|_)anon(ymous)?($|_)')
), memberships as (
    select login.oid as login, role.* from pg_roles as login join pg_roles as role on pg_has_role(login.oid, role.oid, 'member')
    where login.rolcanlogin and not login.rolsuper and role.oid <> login.oid and role.rolname !~ '^(pg|hookspin)_'
), logins as (
    select oid from pg_roles where rolcanlogin and (
        rolname = 'authenticator' or oid in (select setrole from settings)
        or oid in (select usesysid from pg_stat_activity where datname = current_database() and application_name ilike 'postgrest%')
        -- PostgREST asks for a login that does nothing but take on roles that cannot log in.
        or ($2 and not rolinherit and not rolcreaterole and has_database_privilege(oid, current_database(), 'connect')
            and (select bool_and(not rolcanlogin) from memberships where login = pg_roles.oid))
    )
), roles as (
    table named
    -- One that passes over row security is the application's own service, such as Supabase's service_role.
    union select oid from memberships where login in (table logins) and not rolsuper and not rolbypassrls
)
select rolname::text as name, oid in (table roles) as is_api_role, rolcanlogin as can_log_in,
    exists (select from memberships where login = pg_roles.oid and oid in (table roles)) as has_api_roles
from pg_roles where oid in (table roles union table logins)
order by 1
