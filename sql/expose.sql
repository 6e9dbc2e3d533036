-- Puts the four admin functions into a schema that PostgREST or Supabase exposes: the first one on
-- the search path. `hookspin migrate --expose <schema>` sets that and runs this file.

do $$
declare
    taken regprocedure;
begin
    if current_schema() is null then
        raise exception 'the schema to expose the admin functions in does not exist, or this role may not use it';
    end if;
    if current_schema() = 'hookspin' then
        raise exception 'the schema hookspin must stay private: name the one that your API exposes';
    end if;
    if to_regrole('authenticated') is null then
        raise exception 'the role authenticated is missing: create the role that your API gives to signed-in users';
    end if;
    -- Replacing a function of the application's would lose it, and overloading one confuses PostgREST.
    select oid into taken from pg_proc
    where pronamespace = to_regnamespace(quote_ident(current_schema()))
        and proname in (
            'list_webhook_subscriptions', 'configure_webhook_subscription', 'list_webhook_deliveries', 'retry_webhook_delivery'
        )
        and strpos(prosrc, 'hookspin.' || proname) = 0;
    if found then
        raise exception 'the function % exists and is not Hookspin''s: drop or rename it first', taken;
    end if;
end $$;

create or replace function list_webhook_subscriptions(p_workspace_id text) returns json
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select hookspin.list_webhook_subscriptions(p_workspace_id)
$$;

create or replace function configure_webhook_subscription(
    p_workspace_id text, p_subscription_id uuid, p_enabled boolean, p_event_types text[], p_filter_executor boolean default true
) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select hookspin.configure_webhook_subscription(p_workspace_id, p_subscription_id, p_enabled, p_event_types, p_filter_executor)
$$;

create or replace function list_webhook_deliveries(
    p_workspace_id text, p_subscription_id uuid,
    p_before timestamptz default null, p_limit integer default 50, p_before_id uuid default null
) returns json
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select hookspin.list_webhook_deliveries(p_workspace_id, p_subscription_id, p_before, p_limit, p_before_id)
$$;

create or replace function retry_webhook_delivery(p_workspace_id text, p_delivery_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select hookspin.retry_webhook_delivery(p_workspace_id, p_delivery_id)
$$;

-- Any login can set request.jwt.claims, so every default grant goes and only the role that the API
-- switches to after it has verified a token may call these.
do $$
declare
    wrapper regprocedure;
    grantee text;
begin
    foreach wrapper in array array[
        'list_webhook_subscriptions', 'configure_webhook_subscription', 'list_webhook_deliveries', 'retry_webhook_delivery'
    ]::regproc[] loop
        execute format('revoke all on function %s from public', wrapper);
        for grantee in
            select granted.grantee::regrole from pg_proc, aclexplode(proacl) as granted
            where pg_proc.oid = wrapper and granted.grantee <> proowner
        loop
            execute format('revoke all on function %s from %s', wrapper, grantee);
        end loop;
        execute format('grant execute on function %s to authenticated', wrapper);
    end loop;
end $$;

-- PostgREST reads its list of functions again when it hears this.
notify pgrst, 'reload schema';
