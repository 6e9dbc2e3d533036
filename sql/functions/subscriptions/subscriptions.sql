-- The API's view of subscriptions. `caller` is api, operator or workspace: an operator sees only a
-- URL's origin, and a workspace token only the self-service contracts.

create or replace function hookspin.subscription_json(subscription hookspin.subscriptions, caller text) returns json
language plpgsql as $$
declare
    lane hookspin.lanes;
begin
    select * into lane from hookspin.lanes where subscription_id = subscription.id;
    return json_build_object(
        'id', subscription.id,
        'workspaceId', subscription.workspace_id,
        'contract', subscription.contract,
        'url', case caller when 'operator' then hookspin.origin_of(subscription.url) else subscription.url end,
        'description', subscription.description,
        'state', subscription.state,
        'disabledReason', subscription.disabled_reason,
        'eventTypes', subscription.event_types,
        'ordered', subscription.ordered,
        'headerNames', subscription.header_names,
        'retrySchedule', subscription.wait_seconds,
        'rateLimit', case when subscription.rate_count is not null then
            json_build_object('count', subscription.rate_count, 'perSeconds', subscription.rate_seconds)
        end,
        'maxInFlight', subscription.max_in_flight,
        'captureResponses', subscription.capture_responses,
        'timeoutSeconds', subscription.timeout_seconds,
        'batch', case when subscription.batch_events is not null then json_build_object('maxEvents', subscription.batch_events) end,
        'restingUntil', case when lane.next_request_at > hookspin.clock() + interval '1 second' then lane.next_request_at end,
        'pace', round(hookspin.current_pace(lane, hookspin.clock())::numeric, 2),
        'failingSince', lane.failing_since,
        'nextProbeAt', case when subscription.state = 'active' then lane.probe_at end,
        'createdAt', subscription.created_at,
        'updatedAt', subscription.updated_at
    );
end $$;

-- What a caller may not see does not exist for it.
create or replace function hookspin.find_subscription(workspace_id text, id uuid, caller text)
returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    select * into subscription from hookspin.subscriptions where subscriptions.id = id;
    if not found or subscription.workspace_id <> workspace_id or subscription.state = 'deleted'
        or not hookspin.may_see(caller, subscription.contract)
    then
        perform hookspin.refuse('PT404', 'there is no such subscription in this workspace');
    end if;
    return subscription;
end $$;

create or replace function hookspin.lock_own_subscription(workspace_id text, id uuid, caller text)
returns hookspin.subscriptions
language plpgsql as $$
begin
    perform hookspin.find_subscription(workspace_id, id, caller);
    return hookspin.lock_subscription(workspace_id, id);
end $$;

create or replace function hookspin.get_subscription(workspace_id text, id uuid, caller text) returns json
language plpgsql as $$
begin
    return hookspin.subscription_json(hookspin.find_subscription(workspace_id, id, caller), caller);
end $$;

create or replace function hookspin.list_subscriptions(
    workspace_id text, caller text, before_time timestamptz, before_id uuid, how_many integer
) returns json
language plpgsql set enable_sort = off as $$
#variable_conflict use_variable
declare
    visible constant text[] := array(select name from hookspin.contracts where hookspin.may_see(caller, name));
begin
    return to_json(array(
        select hookspin.subscription_json(listed, caller) from hookspin.subscriptions as listed
        where listed.workspace_id = workspace_id and listed.state <> 'deleted' and listed.contract = any (visible)
            and (listed.created_at, listed.id) < (coalesce(before_time, 'infinity'), before_id)
        order by listed.created_at desc, listed.id desc
        limit how_many
    ));
end $$;

create or replace function hookspin.insert_subscription(
    workspace_id text, contract text, settings jsonb, sealed_secret text, key_ids text[],
    connection_id uuid default null, agent_id uuid default null
) returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    perform hookspin.check_workspace_id(workspace_id);
    -- Creators take turns, so that the limit holds. It also bounds what counting can cost.
    perform pg_advisory_xact_lock(hashtext('hookspin.insert_subscription'), hashtext(workspace_id));
    if (select count(*) from hookspin.subscriptions as others
        where others.workspace_id = workspace_id and others.state <> 'deleted') >= 10000
    then
        perform hookspin.refuse('PT409', 'a workspace may have at most 10,000 subscriptions: delete one first');
    end if;

    subscription.contract := contract;
    subscription := hookspin.with_settings(subscription,
        '{"description": "", "ordered": false, "capture_responses": false, "header_names": []}' || settings);
    insert into hookspin.subscriptions (
        workspace_id, contract, connection_id, agent_id, created_at, updated_at,
        url, description, event_types, ordered, wait_seconds, max_in_flight, rate_count, rate_seconds,
        capture_responses, sealed_headers, header_names, timeout_seconds, batch_events
    ) values (
        workspace_id, contract, connection_id, agent_id, subscription.updated_at, subscription.updated_at,
        subscription.url, subscription.description, subscription.event_types, subscription.ordered,
        subscription.wait_seconds, subscription.max_in_flight, subscription.rate_count, subscription.rate_seconds,
        subscription.capture_responses, subscription.sealed_headers, subscription.header_names,
        subscription.timeout_seconds, subscription.batch_events
    )
    returning * into subscription;
    perform hookspin.add_secret(subscription.id, sealed_secret, key_ids);
    return subscription;
end $$;

create or replace function hookspin.create_subscription(
    workspace_id text, caller text, contract text, settings jsonb, sealed_secret text, key_ids text[]
) returns json
language plpgsql set enable_seqscan = off
as $$
begin
    if not hookspin.may_see(caller, contract) then
        perform hookspin.refuse('PT403', 'a workspace token can only create subscriptions of the standard contract');
    elsif contract = 'hermes' then
        perform hookspin.refuse_unprovisioned();
    end if;
    return hookspin.subscription_json(
        hookspin.insert_subscription(workspace_id, contract, settings, sealed_secret, key_ids), caller);
end $$;

-- The lane must be locked.
create or replace function hookspin.save_settings(subscription hookspin.subscriptions, settings jsonb)
returns hookspin.subscriptions
language plpgsql as $$
declare
    changed hookspin.subscriptions := hookspin.with_settings(subscription, settings);
begin
    update hookspin.subscriptions set
        url = changed.url, description = changed.description, event_types = changed.event_types,
        ordered = changed.ordered, wait_seconds = changed.wait_seconds, max_in_flight = changed.max_in_flight,
        rate_count = changed.rate_count, rate_seconds = changed.rate_seconds,
        capture_responses = changed.capture_responses, sealed_headers = changed.sealed_headers,
        header_names = changed.header_names, timeout_seconds = changed.timeout_seconds, batch_events = changed.batch_events,
        updated_at = changed.updated_at
    where id = subscription.id
    returning * into changed;
    if changed.url <> subscription.url then
        perform hookspin.reset_lane(subscription.id);
    end if;
    return changed;
end $$;

create or replace function hookspin.update_subscription(
    workspace_id text, id uuid, caller text, settings jsonb, key_ids text[]
) returns json
language plpgsql as $$
declare
    subscription constant hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, id, caller);
begin
    if subscription.connection_id is not null and settings ->> 'url' <> subscription.url then
        perform hookspin.refuse_unprovisioned();
    end if;
    if settings ->> 'sealed_headers' is not null then
        perform hookspin.use_sealing_key(key_ids);
    end if;
    return hookspin.subscription_json(hookspin.save_settings(subscription, settings), caller);
end $$;

-- Pauses, resumes, disables or deletes. The next claim cancels what a stopped one has queued.
create or replace function hookspin.set_subscription_state(
    workspace_id text, id uuid, caller text, state hookspin.subscription_state
) returns json
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, id, caller);
    at constant timestamptz := hookspin.clock();
begin
    if state <> subscription.state then
        update hookspin.subscriptions set
            state = state, updated_at = at,
            disabled_reason = case when state = 'disabled' then 'requested' end,
            disabled_at = case when state = 'disabled' then at end,
            sealed_headers = case when state <> 'deleted' then subscriptions.sealed_headers end
        where subscriptions.id = id
        returning * into subscription;
    end if;
    if state = 'active' then
        perform hookspin.reset_lane(id);
    elsif state = 'deleted' then
        delete from hookspin.secrets where secrets.subscription_id = id;
    end if;
    return hookspin.subscription_json(subscription, caller);
end $$;
