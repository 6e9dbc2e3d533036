-- What a workspace's human admins may do with its hermes subscriptions. These functions believe
-- request.jwt.claims, so no role may call them directly. There are two ways in, each behind a
-- verified token: the wrappers in expose.sql, and act_as_user below.

-- Returns the caller's user id.
create or replace function hookspin.require_human_admin(workspace_id text) returns uuid
language plpgsql as $$
declare
    -- The setting reads as empty after a transaction that set it has ended.
    claims constant jsonb := nullif(current_setting('request.jwt.claims', true), '')::jsonb;
    user_id constant uuid := hookspin.uuid_or_null(claims ->> 'sub');
begin
    perform hookspin.require_role('authenticated');
    if (claims ->> 'role' = 'authenticated' and claims ->> 'sub' <> '') is not true then
        perform hookspin.refuse('PT401', 'this function needs a signed-in user');
    end if;
    if claims ->> 'client_id' is not null then
        perform hookspin.refuse('PT403', 'an agent cannot manage webhooks: a human owner or admin must');
    end if;
    perform hookspin.require_argument('p_workspace_id', workspace_id);
    if not hookspin.is_workspace_admin(workspace_id, user_id) then
        perform hookspin.refuse('PT403', 'only an owner or admin of this workspace can manage its webhooks');
    end if;
    return user_id;
end $$;

create or replace function hookspin.require_agent_subscription(workspace_id text, subscription_id uuid) returns void
language plpgsql as $$
begin
    perform hookspin.require_argument('p_subscription_id', subscription_id);
    if (
        select owned.workspace_id = require_agent_subscription.workspace_id and owned.contract = 'hermes' and owned.state <> 'deleted'
        from hookspin.subscriptions as owned where owned.id = subscription_id
    ) is not true then
        perform hookspin.refuse('PT404', 'there is no such subscription in this workspace');
    end if;
end $$;

create or replace function hookspin.list_webhook_subscriptions(p_workspace_id text) returns json
language plpgsql as $$
begin
    perform hookspin.require_human_admin(p_workspace_id);
    return to_json(array(
        select json_build_object(
            'id', id, 'connectionId', connection_id, 'agentId', agent_id, 'targetUrl', url,
            'eventTypes', coalesce(event_types, hookspin.task_event_types()), 'filterExecutor', filter_executor,
            'enabled', state <> 'disabled', 'active', hookspin.stop_reason(subscriptions) is null,
            'createdAt', hookspin.utc_text(created_at)
        )
        from hookspin.subscriptions
        where workspace_id = p_workspace_id and contract = 'hermes' and state <> 'deleted'
        order by created_at desc, id desc
    ));
end $$;

create or replace function hookspin.configure_webhook_subscription(
    p_workspace_id text, p_subscription_id uuid, p_enabled boolean, p_event_types text[], p_filter_executor boolean
) returns void
language plpgsql as $$
declare
    user_id constant uuid := hookspin.require_human_admin(p_workspace_id);
    subscription hookspin.subscriptions;
begin
    perform hookspin.require_agent_subscription(p_workspace_id, p_subscription_id);
    perform hookspin.require_argument('p_enabled', p_enabled);
    if (cardinality(p_event_types) > 0 and p_event_types <@ hookspin.task_event_types()) is not true then
        perform hookspin.refuse('PT422', 'p_event_types must hold one or more of ' || array_to_string(hookspin.task_event_types(), ', '));
    end if;
    subscription := hookspin.lock_subscription(p_workspace_id, p_subscription_id);
    -- A pause is the application's, and enabling does not lift it.
    if p_enabled = (subscription.state = 'disabled') then
        subscription := hookspin.change_state(
            subscription, case when p_enabled then 'active'::hookspin.subscription_state else 'disabled' end, 'user', user_id::text);
    end if;
    perform hookspin.save_settings(subscription, jsonb_build_object(
        'event_types', array(select known from unnest(hookspin.task_event_types()) as known where known = any (p_event_types)),
        'filter_executor', coalesce(p_filter_executor, true)
    ), 'user', user_id::text);
end $$;

create or replace function hookspin.list_webhook_deliveries(
    p_workspace_id text, p_subscription_id uuid, p_before timestamptz, p_limit integer, p_before_id uuid
) returns json
language plpgsql as $$
declare
    -- Ids sort by creation time, so a time and an id together are one bound on the id.
    cursor constant uuid := case
        when p_before is null then p_before_id
        when p_before_id is null then hookspin.first_id_at(p_before)
        else greatest(hookspin.first_id_at(p_before), least(p_before_id, hookspin.first_id_at(p_before + interval '1 microsecond')))
    end;
begin
    perform hookspin.require_human_admin(p_workspace_id);
    perform hookspin.require_agent_subscription(p_workspace_id, p_subscription_id);
    if p_limit not between 1 and 100 then
        perform hookspin.refuse('PT422', 'p_limit must be from 1 to 100');
    end if;
    return to_json(array(
        select delivery::jsonb - 'subscription' from json_array_elements(
            hookspin.list_deliveries('api', p_workspace_id, coalesce(p_limit, 50), cursor, subscription_id => p_subscription_id) -> 'data') as delivery
    ));
end $$;

create or replace function hookspin.retry_webhook_delivery(p_workspace_id text, p_delivery_id uuid) returns void
language plpgsql as $$
declare
    user_id constant uuid := hookspin.require_human_admin(p_workspace_id);
    subscription hookspin.subscriptions;
begin
    perform hookspin.require_argument('p_delivery_id', p_delivery_id);
    subscription := hookspin.lock_delivery('api', p_workspace_id, p_delivery_id);
    if subscription.contract <> 'hermes' then
        perform hookspin.refuse('PT404', 'there is no such delivery in this workspace');
    end if;
    perform hookspin.replay(subscription, p_delivery_id, 'user', user_id::text);
end $$;

-- Does for the component what PostgREST does: sets a verified token's claims for this transaction.
create or replace function hookspin.act_as_user(claims json) returns void
language sql as $$
    select set_config('request.jwt.claims', coalesce(claims::text, ''), true)
$$;

create or replace function hookspin.list_subscriptions_as(claims json, workspace_id text) returns json
language plpgsql as $$
begin
    perform hookspin.act_as_user(claims);
    return hookspin.list_webhook_subscriptions(workspace_id);
end $$;

create or replace function hookspin.configure_subscription_as(
    claims json, workspace_id text, subscription_id uuid, enabled boolean, event_types text[], filter_executor boolean
) returns void
language plpgsql as $$
begin
    perform hookspin.act_as_user(claims);
    perform hookspin.configure_webhook_subscription(workspace_id, subscription_id, enabled, event_types, filter_executor);
end $$;

create or replace function hookspin.list_deliveries_as(
    claims json, workspace_id text, subscription_id uuid, before_time timestamptz, page_size integer, before_id uuid
) returns json
language plpgsql as $$
begin
    perform hookspin.act_as_user(claims);
    return hookspin.list_webhook_deliveries(workspace_id, subscription_id, before_time, page_size, before_id);
end $$;

create or replace function hookspin.retry_delivery_as(claims json, workspace_id text, delivery_id uuid) returns void
language plpgsql as $$
begin
    perform hookspin.act_as_user(claims);
    perform hookspin.retry_webhook_delivery(workspace_id, delivery_id);
end $$;
