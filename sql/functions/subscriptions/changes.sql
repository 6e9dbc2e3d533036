-- Making and changing subscriptions. `user_name` is the application's name for a token's holder.

-- Creators and those who set an external id take turns, so that their checks hold.
create or replace function hookspin.lock_creation(workspace_id text) returns void
language sql as $$
    select pg_advisory_xact_lock(hashtext('hookspin.insert_subscription'), hashtext(workspace_id))
$$;

create or replace function hookspin.insert_subscription(
    workspace_id text, caller text, user_name text, contract text, settings jsonb, sealed_secret text, key_ids text[],
    connection_id uuid default null, agent_id uuid default null
) returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    perform hookspin.check_workspace_id(workspace_id);
    perform hookspin.lock_creation(workspace_id);
    -- The limit also bounds what counting can cost.
    if (select count(*) from hookspin.subscriptions as others
        where others.workspace_id = workspace_id and others.state <> 'deleted') >= 10000
    then
        perform hookspin.refuse('PT409', 'a workspace may have at most 10,000 subscriptions: delete one first');
    end if;

    subscription := jsonb_populate_record(subscription, jsonb_build_object(
        'id', gen_random_uuid(), 'workspace_id', workspace_id, 'contract', contract, 'connection_id', connection_id, 'agent_id', agent_id
    ) || '{"state": "active", "description": "", "ordered": false, "capture_responses": false, "header_names": [], "metadata": {}}'
        || '{"filter_executor": true, "requires_verification": false}');
    subscription := hookspin.with_settings(subscription, settings, caller);
    subscription.created_at := subscription.updated_at;
    insert into hookspin.subscriptions select subscription.* returning * into subscription;
    perform hookspin.add_secret(subscription.id, sealed_secret, key_ids);
    perform hookspin.log_action(workspace_id, caller, user_name, 'subscription.created', subscription,
        jsonb_build_object('origin', hookspin.origin_of(subscription.url)));
    return subscription;
end $$;

-- Returns the subscription and its sealed secret. For a day, a request that repeats a key gets those of the first.
create or replace function hookspin.create_subscription(
    workspace_id text, caller text, contract text, settings jsonb, sealed_secret text, key_ids text[],
    user_name text default null, key_digest text default null, request_digest text default null
) returns json
language plpgsql set enable_seqscan = off
as $$
declare
    earlier hookspin.creations;
    subscription hookspin.subscriptions;
begin
    if not hookspin.may_see(caller, contract) then
        perform hookspin.refuse('PT403', 'a workspace token can only create subscriptions of the standard contract');
    elsif contract = 'hermes' then
        perform hookspin.refuse_unprovisioned();
    end if;
    perform hookspin.lock_creation(workspace_id);
    delete from hookspin.creations where key = key_digest and created_at < hookspin.clock() - interval '24 hours';
    select * into earlier from hookspin.creations where key = key_digest;
    if not found then
        subscription := hookspin.insert_subscription(workspace_id, caller, user_name, contract, settings, sealed_secret, key_ids);
        insert into hookspin.creations
        select subscription.id, key_digest, request_digest, number, subscription.created_at from hookspin.secrets
        where subscription_id = subscription.id and key_digest is not null;
    elsif earlier.request <> request_digest then
        perform hookspin.refuse('PT409', 'this Idempotency-Key was already used for a different request');
    else
        select * into subscription from hookspin.subscriptions where id = earlier.subscription_id;
        select sealed into sealed_secret from hookspin.secrets
        where subscription_id = earlier.subscription_id and number = earlier.secret_number and expires_at is null;
        if not found then
            perform hookspin.refuse('PT409', format(
                'this Idempotency-Key made the subscription %s, which has since been deleted or given another secret', earlier.subscription_id));
        end if;
    end if;
    return json_build_object('subscription', hookspin.subscription_json(subscription, caller), 'sealed_secret', sealed_secret);
end $$;

-- The lane must be locked.
create or replace function hookspin.save_settings(subscription hookspin.subscriptions, settings jsonb, caller text, user_name text)
returns hookspin.subscriptions
language plpgsql as $$
declare
    changed hookspin.subscriptions := hookspin.with_settings(subscription, settings, caller);
begin
    update hookspin.subscriptions set
        url = changed.url, description = changed.description, event_types = changed.event_types,
        ordered = changed.ordered, wait_seconds = changed.wait_seconds, max_in_flight = changed.max_in_flight,
        rate_count = changed.rate_count, rate_seconds = changed.rate_seconds,
        capture_responses = changed.capture_responses, sealed_headers = changed.sealed_headers,
        header_names = changed.header_names, timeout_seconds = changed.timeout_seconds, batch_events = changed.batch_events,
        external_id = changed.external_id, metadata = changed.metadata, filter_executor = changed.filter_executor,
        filter = changed.filter, filter_path = changed.filter_path, template = changed.template,
        second_signature = changed.second_signature, sealed_second_secret = changed.sealed_second_secret,
        requires_verification = changed.requires_verification, verified_at = changed.verified_at, updated_at = changed.updated_at
    where id = subscription.id
    returning * into changed;
    if changed.url <> subscription.url then
        insert into hookspin.former_urls (subscription_id, replaced_at, url) values (subscription.id, changed.updated_at, subscription.url);
        perform hookspin.reset_lane(subscription.id);
    end if;
    perform hookspin.log_change(subscription, changed, caller, user_name);
    return changed;
end $$;

create or replace function hookspin.update_subscription(
    workspace_id text, id uuid, caller text, settings jsonb, key_ids text[], user_name text default null
) returns json
language plpgsql as $$
declare
    subscription hookspin.subscriptions;
begin
    perform hookspin.lock_creation(workspace_id) where settings ? 'external_id';
    subscription := hookspin.lock_own_subscription(workspace_id, id, caller);
    if subscription.connection_id is not null and settings ->> 'url' <> subscription.url then
        perform hookspin.refuse_unprovisioned();
    end if;
    if coalesce(settings ->> 'sealed_headers', settings ->> 'sealed_second_secret') is not null then
        perform hookspin.use_sealing_key(key_ids);
    end if;
    return hookspin.subscription_json(hookspin.save_settings(subscription, settings, caller, user_name), caller);
end $$;

-- Pauses, resumes, disables or deletes. The next claim cancels what a stopped one has queued. The lane must be locked.
create or replace function hookspin.change_state(
    subscription hookspin.subscriptions, state hookspin.subscription_state, caller text, user_name text, reason text default 'requested'
) returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    at constant timestamptz := hookspin.clock();
begin
    if state <> subscription.state then
        update hookspin.subscriptions set
            state = state, updated_at = at,
            disabled_reason = case when state = 'disabled' then reason end,
            disabled_at = case when state = 'disabled' then at end,
            sealed_headers = case when state <> 'deleted' then subscriptions.sealed_headers end,
            sealed_second_secret = case when state <> 'deleted' then subscriptions.sealed_second_secret end,
            template = case when state <> 'deleted' then subscriptions.template end
        where subscriptions.id = subscription.id
        returning * into subscription;
        perform hookspin.log_action(
            subscription.workspace_id, caller, user_name, 'subscription.' || replace(state::text, 'active', 'resumed'), subscription,
            jsonb_build_object('origin', hookspin.origin_of(subscription.url), 'reason', nullif(subscription.disabled_reason, 'requested')));
    end if;
    if state = 'active' then
        perform hookspin.reset_lane(subscription.id);
    elsif state = 'deleted' then
        delete from hookspin.secrets where secrets.subscription_id = subscription.id;
    end if;
    return subscription;
end $$;

create or replace function hookspin.set_subscription_state(
    workspace_id text, id uuid, caller text, state hookspin.subscription_state, user_name text default null
) returns json
language sql as $$
    select hookspin.subscription_json(
        hookspin.change_state(hookspin.lock_own_subscription(workspace_id, id, caller), state, caller, user_name), caller)
$$;

-- Notes that this URL has answered a challenge, which lets its deliveries go.
create or replace function hookspin.confirm_endpoint(workspace_id text, id uuid, caller text, url text, user_name text default null) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription constant hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, id, caller);
begin
    if subscription.url <> url then
        perform hookspin.refuse('PT409', 'the url has just changed: verify again');
    end if;
    update hookspin.subscriptions set verified_at = hookspin.clock() where subscriptions.id = id;
    perform hookspin.log_action(workspace_id, caller, user_name, 'subscription.verified', subscription, jsonb_build_object('origin', hookspin.origin_of(url)));
end $$;
