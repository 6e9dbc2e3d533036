-- Stores a test event for one subscription and leases its only attempt. It goes out even when the
-- subscription is paused, disabled or being probed, since that is when people test; limits still hold.
create or replace function hookspin.lease_test_event(
    schema_version integer, key_ids text[], workspace_id text, subscription_id uuid
) returns hookspin.claims
language plpgsql set enable_seqscan = off
as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.lock_subscription(workspace_id, subscription_id);
    at constant timestamptz := hookspin.clock();
    event_id constant uuid := hookspin.new_event_id(at);
    contract hookspin.contracts;
    lane hookspin.lanes;
    place tid;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    select * into contract from hookspin.contracts where contracts.name = subscription.contract;
    if not contract.self_service then
        perform hookspin.refuse('PT422', format('the %s contract has no test events', contract.name));
    end if;
    select * into lane from hookspin.lanes where lanes.subscription_id = subscription_id;
    lane.probe_at := null;
    subscription.state := 'active';
    if (hookspin.allowance(subscription, contract, lane, at)).attempts = 0 then
        perform hookspin.refuse('PT429', 'this subscription is at its rate or in-flight limit: try again shortly');
    end if;

    insert into hookspin.events (id, created_at, is_test, workspace_id, contract, type, body)
    values (event_id, at, true, workspace_id, contract.name, 'hookspin.test',
        hookspin.own_event_body('hookspin.test', at, json_build_object('subscriptionId', subscription_id)));
    insert into hookspin.queue (id, event_id, subscription_id, due_at, cycle_started_at, slots, is_test, workspace_id)
    values (hookspin.delivery_id(event_id, subscription_id), event_id, subscription_id, at, at, 1, true, workspace_id)
    returning queue.ctid into place;
    -- With no waits, a lost attempt is over when its lease is.
    subscription.wait_seconds := '{}';
    return hookspin.lease(array[hookspin.pick_of(subscription, contract, array[place])]);
end $$;
