-- Test events, and the challenges that verify an endpoint.

-- Queues a test event for one subscription, whose lane the caller holds. It is the catalogue's example of a type, or one of our own.
create or replace function hookspin.enqueue_test_event(
    subscription hookspin.subscriptions, event_type text, own_type text, out event_id uuid, out delivery_id uuid
)
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    perform hookspin.require_self_service(subscription, 'has no test events');
    event_id := hookspin.new_event_id(at);
    delivery_id := hookspin.delivery_id(event_id, subscription.id);
    insert into hookspin.events (id, created_at, is_test, workspace_id, contract, type, body)
    values (event_id, at, true, subscription.workspace_id, subscription.contract, coalesce(event_type, own_type), case
        when event_type is null then hookspin.own_event_body(own_type, at, json_build_object('subscriptionId', subscription.id))
        else hookspin.example_of(event_type)
    end);
    perform hookspin.enqueue(subscription.workspace_id, array[(delivery_id, event_id, subscription.id, 1, null, null, 0, 0, true)::hookspin.new_delivery], at);
end $$;

-- For a subscription that is pulled. Returns the delivery's id.
create or replace function hookspin.queue_test_event(workspace_id text, subscription_id uuid, event_type text) returns json
language plpgsql as $$
declare
    subscription constant hookspin.subscriptions := hookspin.lock_subscription(workspace_id, subscription_id);
begin
    perform hookspin.require_deliverable(subscription);
    return to_json((hookspin.enqueue_test_event(subscription, event_type, 'hookspin.test')).delivery_id);
end $$;

-- Stores a test event for one subscription and leases its only attempt. It goes out even when the
-- subscription is paused, disabled, resting or being probed, since that is when people test; limits still hold.
create or replace function hookspin.lease_test_event(
    schema_version integer, key_ids text[], workspace_id text, subscription_id uuid, event_type text default null, is_challenge boolean default false
) returns hookspin.work
language plpgsql set enable_seqscan = off
as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.lock_subscription(workspace_id, subscription_id);
    at constant timestamptz := hookspin.clock();
    contract hookspin.contracts;
    lane hookspin.lanes;
    admitted hookspin.admission;
    test record;
    claim hookspin.claim;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    select * into contract from hookspin.contracts where contracts.name = subscription.contract;
    test := hookspin.enqueue_test_event(subscription, event_type, case when is_challenge then 'hookspin.verification' else 'hookspin.test' end);
    if hookspin.awaits_verification(subscription) and not is_challenge then
        perform hookspin.refuse('PT409', 'the endpoint must be verified first');
    end if;
    subscription.requires_verification := false;
    select * into lane from hookspin.lanes where lanes.subscription_id = subscription_id;
    lane.probe_at := null;
    lane.next_request_at := null;
    subscription.state := 'active';
    admitted := hookspin.admission(subscription, contract, lane, at);
    -- Test events belong to no run, so here every attempt counts as live.
    if least(admitted.by_breaker, admitted.by_rate, (
        select hookspin.free_requests(subscription, contract, lane, count, count, at) from hookspin.in_flight(subscription_id)
    )) = 0 then
        perform hookspin.refuse('PT429', 'this subscription is at its rate or in-flight limit: try again shortly');
    end if;

    claim := (
        subscription_id, workspace_id, gen_random_uuid(), array[test.delivery_id], array[test.event_id], array[1],
        subscription.batch_events is not null, true, false, lane.is_respelled, false, 1, hookspin.budget_ms(subscription, contract), 1
    );
    perform hookspin.log_requests(subscription_id, 1, admitted.rate_seconds, at) where admitted.rate_seconds is not null;
    perform hookspin.open_claims(null, array[claim], at);
    return hookspin.load_work(array[claim]);
end $$;

create or replace function hookspin.get_test_result(workspace_id text, delivery_id uuid) returns json
language plpgsql set enable_seqscan = off as $$
#variable_conflict use_variable
begin
    return (
        select json_build_object(
            'deliveryId', delivery_id, 'succeeded', category = 'success', 'category', category, 'status', status, 'durationMs', duration_ms,
            'error', case when category::text = 'template_error' then response end
        )
        from hookspin.attempts_of(workspace_id, delivery_id) where number = 1 and category is not null
    );
end $$;
