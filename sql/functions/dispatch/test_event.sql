-- Stores a test event for one subscription and leases its only attempt. It goes out even when the
-- subscription is paused, disabled, resting or being probed, since that is when people test; limits still hold.
create or replace function hookspin.lease_test_event(
    schema_version integer, key_ids text[], workspace_id text, subscription_id uuid
) returns hookspin.work
language plpgsql set enable_seqscan = off
as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.lock_subscription(workspace_id, subscription_id);
    at constant timestamptz := hookspin.clock();
    event_id constant uuid := hookspin.new_event_id(at);
    contract hookspin.contracts;
    lane hookspin.lanes;
    delivery_id constant uuid := hookspin.delivery_id(event_id, subscription_id);
    allowed record;
    claim hookspin.claim;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    select * into contract from hookspin.contracts where contracts.name = subscription.contract;
    perform hookspin.require_self_service(subscription, 'has no test events');
    select * into lane from hookspin.lanes where lanes.subscription_id = subscription_id;
    lane.probe_at := null;
    lane.next_request_at := null;
    subscription.state := 'active';
    -- Test events belong to no run, so here every attempt counts as live.
    select allowance.* into allowed
    from hookspin.in_flight(subscription_id) as flight, hookspin.allowance(subscription, contract, lane, flight.count, flight.count, at);
    if allowed.requests = 0 then
        perform hookspin.refuse('PT429', 'this subscription is at its rate or in-flight limit: try again shortly');
    end if;

    insert into hookspin.events (id, created_at, is_test, workspace_id, contract, type, body)
    values (event_id, at, true, workspace_id, contract.name, 'hookspin.test',
        hookspin.own_event_body('hookspin.test', at, json_build_object('subscriptionId', subscription_id)));
    perform hookspin.enqueue(workspace_id, array[(delivery_id, event_id, subscription_id, 1, null, null, 0, 0, true)::hookspin.new_delivery], at);
    claim := (
        subscription_id, workspace_id, gen_random_uuid(), array[delivery_id], array[event_id], array[1],
        subscription.batch_events is not null, true, false, lane.is_respelled, allowed.rate_seconds
    );
    perform hookspin.open_claims(null, array[claim], at);
    return hookspin.load_work(array[claim]);
end $$;

create or replace function hookspin.get_test_result(workspace_id text, delivery_id uuid) returns json
language plpgsql set enable_seqscan = off as $$
#variable_conflict use_variable
begin
    return (
        select json_build_object(
            'deliveryId', delivery_id, 'succeeded', category = 'success', 'category', category, 'status', status, 'durationMs', duration_ms
        )
        from hookspin.attempts_of(workspace_id, delivery_id) where number = 1 and category is not null
    );
end $$;
