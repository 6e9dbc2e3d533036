-- Reading subscriptions. `caller` is api, operator or workspace: an operator sees only a
-- URL's origin, and a workspace token only the self-service contracts.

-- The settings that hold no secret, by their names in the API.
create or replace function hookspin.settings_json(subscription hookspin.subscriptions) returns jsonb
language sql stable as $$
    select jsonb_build_object(
        'description', subscription.description,
        'externalId', subscription.external_id,
        'metadata', subscription.metadata,
        'eventTypes', subscription.event_types,
        'ordered', subscription.ordered,
        'headerNames', subscription.header_names,
        'retrySchedule', subscription.wait_seconds,
        'rateLimit', case when subscription.rate_count is not null then
            jsonb_build_object('count', subscription.rate_count, 'perSeconds', subscription.rate_seconds)
        end,
        'maxInFlight', subscription.max_in_flight,
        'captureResponses', subscription.capture_responses,
        'timeoutSeconds', subscription.timeout_seconds,
        'batch', case when subscription.batch_events is not null then jsonb_build_object('maxEvents', subscription.batch_events) end,
        'filter', subscription.filter,
        'template', subscription.template,
        'secondSignature', subscription.second_signature - 'header_names',
        'requireVerification', subscription.requires_verification
    )
$$;

create or replace function hookspin.awaits_verification(subscription hookspin.subscriptions) returns boolean
language sql immutable as $$
    select subscription.requires_verification and subscription.verified_at is null
$$;

create or replace function hookspin.visible_url(url text, caller text) returns text
language sql immutable as $$
    select case caller when 'operator' then hookspin.origin_of(url) else url end
$$;

-- What history says of a subscription, which may have been deleted.
create or replace function hookspin.subscription_summary(subscription hookspin.subscriptions, caller text) returns json
language sql stable as $$
    select json_build_object(
        'url', hookspin.visible_url(subscription.url, caller), 'description', subscription.description,
        'externalId', subscription.external_id, 'deleted', subscription.state = 'deleted'
    )
$$;

create or replace function hookspin.subscription_json(subscription hookspin.subscriptions, caller text) returns json
language plpgsql as $$
declare
    lane hookspin.lanes;
begin
    select * into lane from hookspin.lanes where subscription_id = subscription.id;
    return hookspin.settings_json(subscription) || jsonb_build_object(
        'id', subscription.id,
        'workspaceId', subscription.workspace_id,
        'contract', subscription.contract,
        'url', hookspin.visible_url(subscription.url, caller),
        -- A template may hold a receiver's key.
        'template', case when caller = 'operator' and subscription.template is not null then '(hidden)' else subscription.template end,
        'pull', subscription.url is null,
        'verifiedAt', subscription.verified_at,
        'state', subscription.state,
        'disabledReason', subscription.disabled_reason,
        'restingUntil', case when lane.next_request_at > hookspin.clock() + interval '1 second' then lane.next_request_at end,
        'pace', round(hookspin.current_pace(lane, hookspin.clock())::numeric, 2),
        'failingSince', lane.failing_since,
        'lastOutageSince', hookspin.last_outage(lane),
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
    workspace_id text, caller text, before_time timestamptz, before_id uuid, how_many integer, external_id text default null
) returns json
language plpgsql set enable_sort = off as $$
#variable_conflict use_variable
declare
    visible constant text[] := array(select name from hookspin.contracts where hookspin.may_see(caller, name));
begin
    if external_id is not null then
        return to_json(array(
            select hookspin.subscription_json(listed, caller) from hookspin.subscriptions as listed
            where listed.workspace_id = workspace_id and listed.external_id = external_id and listed.state <> 'deleted' and listed.contract = any (visible)
        ));
    end if;
    return to_json(array(
        select hookspin.subscription_json(listed, caller) from hookspin.subscriptions as listed
        where listed.workspace_id = workspace_id and listed.state <> 'deleted' and listed.contract = any (visible)
            and (listed.created_at, listed.id) < (coalesce(before_time, 'infinity'), before_id)
        order by listed.created_at desc, listed.id desc
        limit how_many
    ));
end $$;
