-- Sending again, in bulk, what a subscription has not received.

-- Losses less than this far apart are one outage. It is a little over the longest wait between two attempts.
create or replace function hookspin.outage_gap() returns interval
language sql immutable as $$
    select interval '25 hours'
$$;

-- Notes that a subscription has lost the events from `published_at` on. The caller holds the lane.
create or replace function hookspin.note_loss(lane_id uuid, published_at timestamptz, until timestamptz) returns void
language plpgsql as $$
begin
    update hookspin.lanes set
        outage_from = least(case when outage_until > hookspin.clock() - hookspin.outage_gap() then outage_from end, published_at),
        outage_until = greatest(outage_until, until)
    where subscription_id = lane_id;
end $$;

-- When the oldest event was published that the last outage lost, or that it still holds up.
create or replace function hookspin.last_outage(lane hookspin.lanes) returns timestamptz
language plpgsql stable set enable_seqscan = off set enable_sort = off as $$
declare
    oldest_waiting constant timestamptz := (
        select hookspin.id_time(id) from hookspin.waiting_deliveries(lane.workspace_id, lane.subscription_id, hookspin.least_id()) as id limit 1
    );
begin
    return least(oldest_waiting, case when coalesce(lane.outage_until > oldest_waiting - hookspin.outage_gap(), true) then lane.outage_from end);
end $$;

-- One batch of the walk over the events published in a period, oldest first. A batch is small because a worker with
-- results for this subscription waits for it. Without `since`, the period begins with the last outage.
create or replace function hookspin.recover(
    caller text, workspace_id text, subscription_id uuid, since timestamptz, cursor uuid default null, until timestamptz default null,
    event_types text[] default null, includes_succeeded boolean default false, includes_earlier boolean default false,
    is_dry_run boolean default false, user_name text default null
) returns json
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.find_subscription(workspace_id, subscription_id, caller);
    -- A filter reads each body.
    max_examined constant integer := case when subscription.filter is null then 1000 else 100 end;
    max_queued constant integer := case when is_dry_run then max_examined else 200 end;
    patterns constant text[] := hookspin.patterns_of(hookspin.checked_filter(event_types));
    examined uuid[];
    chosen record;
    queued integer;
begin
    perform hookspin.require_self_service(subscription, 'has no bulk recovery: replay each delivery');
    if since is null and (includes_succeeded or includes_earlier) then
        perform hookspin.refuse('PT422', 'includeSucceeded and includeEarlier need since');
    elsif since >= until then
        perform hookspin.refuse('PT422', 'until must be later than since');
    elsif not is_dry_run then
        subscription := hookspin.lock_subscription(workspace_id, subscription_id);
        perform hookspin.require_deliverable(subscription);
    end if;
    -- A batch can move the outage's beginning, by retrying what marked it.
    since := coalesce(since, hookspin.id_time(cursor), (select hookspin.last_outage(lanes) from hookspin.lanes where lanes.subscription_id = subscription_id));

    examined := array(
        select events.id from hookspin.events
        where events.workspace_id = workspace_id and since is not null and events.id < hookspin.first_id_at(coalesce(until, 'infinity'))
            and events.id > greatest(cursor, hookspin.first_id_at(greatest(since, case when not includes_earlier then subscription.created_at end)))
        order by events.id limit max_examined
    );
    select coalesce(array_agg(id) filter (where not is_waiting), '{}') as event_ids,
        coalesce(array_agg(delivery_id) filter (where is_waiting), '{}') as waiting_ids, (array_agg(id))[max_queued] as last_id
    into chosen from (
        select candidate.id, event.delivery_id, delivery.stage is not null as is_waiting
        from unnest(examined) with ordinality as candidate (id, place) cross join lateral (
            select events.contract, events.type, events.body, events.created_at, hookspin.delivery_id(events.id, subscription_id) as delivery_id
            from hookspin.events
            where events.workspace_id = workspace_id and events.id between candidate.id and candidate.id
                and events.contract = subscription.contract and not events.is_test
                and hookspin.admits(subscription, events.type) and coalesce(events.type like any (patterns), true)
            order by events.id limit 1
        ) as event left join lateral (
            select deliveries.id, deliveries.stage, deliveries.ending from hookspin.deliveries
            where deliveries.workspace_id = workspace_id and deliveries.id between event.delivery_id and event.delivery_id
            order by deliveries.id limit 1
        ) as delivery on true
        where case
            when not hookspin.passes(subscription.filter_path, hookspin.filterable(event.body)) then false
            when delivery.id is null then includes_earlier or (
                select hookspin.why_undelivered(former, event.contract, event.type,
                    (former.filter_path::text = subscription.filter_path::text) is true or hookspin.passes(former.filter_path, hookspin.filterable(event.body)),
                    false, event.created_at)
                from hookspin.as_filtered_at(subscription, event.created_at) as former
            ) in ('subscription_disabled', 'missed')
            when delivery.ending = 'delivered' then includes_succeeded
            else delivery.stage = 'waiting' or delivery.ending = 'subscription_disabled' or hookspin.state_of(delivery.ending) = 'failed'
        end
        order by candidate.place limit max_queued
    ) as owed;

    queued := cardinality(chosen.waiting_ids) + case when is_dry_run then cardinality(chosen.event_ids) else hookspin.requeue(subscription, chosen.event_ids, caller) end;
    if not is_dry_run and queued > 0 then
        perform hookspin.bring_forward(subscription, chosen.waiting_ids, hookspin.clock()) where chosen.waiting_ids <> '{}';
        perform hookspin.log_action(workspace_id, caller, user_name, 'subscription.recovered', subscription, jsonb_build_object(
            'count', queued, 'since', since, 'until', until, 'eventTypes', event_types,
            'includeSucceeded', nullif(includes_succeeded, false), 'includeEarlier', nullif(includes_earlier, false)
        ), continues => cursor is not null);
    end if;
    return json_build_object(
        'queued', queued, 'retried', cardinality(chosen.waiting_ids), 'since', since, 'nextCursor', coalesce(chosen.last_id, examined[max_examined])
    );
end $$;
