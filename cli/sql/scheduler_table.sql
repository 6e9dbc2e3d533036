-- Where the job's URL and key are kept when there is no Vault.
create schema if not exists hookspin_scheduler;
create table if not exists hookspin_scheduler.settings (name text primary key, value text not null);

-- Row security with no policy also shuts out roles that may read all data.
alter table hookspin_scheduler.settings enable row level security;

do $$
declare
    grantee text;
begin
    for grantee in
        select case granted.grantee when 0 then 'public' else granted.grantee::regrole::text end
        from pg_class join pg_namespace on pg_namespace.oid = relnamespace, aclexplode(relacl || nspacl) as granted
        where pg_class.oid = 'hookspin_scheduler.settings'::regclass and granted.grantee <> relowner
    loop
        execute format('revoke all on schema hookspin_scheduler from %s', grantee);
        execute format('revoke all on table hookspin_scheduler.settings from %s', grantee);
    end loop;
end $$;
