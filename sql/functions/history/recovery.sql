-- Sending again, in bulk, what a subscription has not received.

create or replace function hookspin.keep_former_filter() returns trigger
language plpgsql as $$
begin
    insert into hookspin.former_filters (subscription_id, replaced_at, event_patterns)
    values (old.id, hookspin.clock(), old.event_patterns);
    return null;
end $$;

create or replace trigger keep_former_filter after update of event_types on hookspin.subscriptions
for each row when (old.event_types is distinct from new.event_types) execute function hookspin.keep_former_filter();

-- Whether an event that has no delivery to a subscription should have had one. The times of its
-- outages are not enough: a publisher whose snapshot is older than the end of an outage still
-- finds the subscription disabled. So any event that its filter admitted at the time counts too.
create or replace function hookspin.was_missed(subscription hookspin.subscriptions, event_type text, at timestamptz)
returns boolean
language plpgsql stable as $$
declare
    former hookspin.former_filters;
begin
    if exists (
        select from hookspin.outages
        where subscription_id = subscription.id and at between began_at and coalesce(ended_at, 'infinity')
    ) then
        return true;
    end if;
    select * into former from hookspin.former_filters
    where subscription_id = subscription.id and replaced_at >= at
    order by replaced_at limit 1;
    if found then
        subscription.event_patterns := former.event_patterns;
    end if;
    return at > subscription.created_at and hookspin.admits(subscription, event_type);
end $$;

-- One batch of the walk over the events published since a time, oldest first. A batch is small
-- because a worker with results for this subscription waits for it.
create or replace function hookspin.recover(
    caller text, workspace_id text, subscription_id uuid, since timestamptz, cursor uuid default null
) returns json
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    max_examined constant integer := 1000;
    max_queued constant integer := 200;
    subscription constant hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, subscription_id, caller);
    examined uuid[];
    owed uuid[];
begin
    if not (select self_service from hookspin.contracts where name = subscription.contract) then
        perform hookspin.refuse('PT422', format('the %s contract has no bulk recovery: replay each delivery', subscription.contract));
    elsif since is null then
        perform hookspin.refuse('PT422', 'since must be a time');
    end if;
    perform hookspin.require_deliverable(subscription);

    examined := array(
        select events.id from hookspin.events
        where events.workspace_id = workspace_id
            and events.id > greatest(cursor, hookspin.first_id_at(greatest(since, subscription.created_at)))
        order by events.id limit max_examined
    );
    owed := array(
        select candidate.id from unnest(examined) with ordinality as candidate (id, place), lateral (
            select events.type, events.created_at, hookspin.delivery_id(events.id, subscription_id) as delivery_id
            from hookspin.events
            where events.workspace_id = workspace_id and events.id between candidate.id and candidate.id
                and events.contract = subscription.contract and not events.is_test
                and hookspin.admits(subscription, events.type)
            order by events.id limit 1
        ) as event
        where coalesce(
            (
                select delivery.state = 'failed' or delivery.reason is not distinct from 'subscription_disabled'
                from hookspin.delivery_info as delivery
                where delivery.workspace_id = workspace_id and delivery.id between event.delivery_id and event.delivery_id
                order by delivery.id limit 1
            ),
            hookspin.was_missed(subscription, event.type, event.created_at)
        )
        order by candidate.place limit max_queued
    );
    return json_build_object(
        'queued', hookspin.requeue(subscription, owed, caller),
        'nextCursor', coalesce(owed[max_queued], examined[max_examined])
    );
end $$;
