-- Puts the four admin functions into a schema that PostgREST or Supabase exposes.
-- `hookspin migrate --expose <schema>` calls this while it installs.
create function hookspin.install_expose(schema_name text) returns void
language plpgsql as $$
declare
    target constant regnamespace := to_regnamespace(quote_ident(schema_name));
    wrapper record;
    existing regprocedure;
begin
    if has_schema_privilege(target, 'usage') is not true then
        raise exception 'the schema to expose the admin functions in does not exist, or this role may not use it';
    end if;
    if schema_name = 'hookspin' then
        raise exception 'the schema hookspin must stay private: name the one that your API exposes';
    end if;
    if to_regrole('authenticated') is null then
        raise exception 'the role authenticated is missing: create the role that your API gives to signed-in users';
    end if;

    for wrapper in select * from (values
        ('list_webhook_subscriptions', 'json', 'p_workspace_id text', 'p_workspace_id'),
        ('configure_webhook_subscription', 'void',
            'p_workspace_id text, p_subscription_id uuid, p_enabled boolean, p_event_types text[], p_filter_executor boolean default true',
            'p_workspace_id, p_subscription_id, p_enabled, p_event_types, p_filter_executor'),
        ('list_webhook_deliveries', 'json',
            'p_workspace_id text, p_subscription_id uuid, p_before timestamptz default null, p_limit integer default 50, p_before_id uuid default null',
            'p_workspace_id, p_subscription_id, p_before, p_limit, p_before_id'),
        ('retry_webhook_delivery', 'void', 'p_workspace_id text, p_delivery_id uuid', 'p_workspace_id, p_delivery_id')
    ) as wrappers (name, result, parameters, arguments)
    loop
        -- Replacing a function of the application's would lose it, and overloading one confuses PostgREST.
        select oid into existing from pg_proc
        where pronamespace = target and proname = wrapper.name and strpos(prosrc, 'hookspin.' || proname) = 0;
        if found then
            raise exception 'the function % exists and is not Hookspin''s: drop or rename it first', existing;
        end if;
        execute format(
            'create or replace function %1$s.%2$s(%3$s) returns %4$s '
            'language sql security definer set search_path = pg_catalog, pg_temp as $body$ select hookspin.%2$s(%5$s) $body$',
            target, wrapper.name, wrapper.parameters, wrapper.result, wrapper.arguments);
        execute format('grant execute on function %s.%s to authenticated', target, wrapper.name);
    end loop;

    -- PostgREST reads its list of functions again when it hears this.
    notify pgrst, 'reload schema';
end $$;

-- Any login can set request.jwt.claims, so only the role that the API switches to after it has verified a
-- token may call the wrappers. Creating or restoring them gives others default grants, which go here.
create function hookspin.install_guard_wrappers() returns void
language plpgsql as $$
declare
    unwanted record;
begin
    for unwanted in
        select pg_proc.oid::regprocedure as wrapper, granted.grantee
        from pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner))) as granted
        where prosecdef and proname ~ '_webhook_' and starts_with(prosrc, ' select hookspin.' || proname || '(')
            and granted.grantee <> proowner
            and granted.grantee is distinct from to_regrole('authenticated')
            and (granted.grantee = 0 or granted.grantee in (
                select (aclexplode(defaclacl)).grantee from pg_default_acl where defaclrole = proowner
            ))
    loop
        execute format('revoke all on function %s from %s', unwanted.wrapper,
            case unwanted.grantee when 0 then 'public' else unwanted.grantee::regrole::text end);
        if to_regrole('authenticated') is not null then
            execute format('grant execute on function %s to authenticated', unwanted.wrapper);
        end if;
    end loop;
end $$;
