-- Moving deliveries from the queue to `finished`. The caller holds their lanes.

-- Deliveries that end alike. The last four fields describe the attempts that delivered them, if any did.
create type hookspin.completion as (
    workspace_id text, delivery_ids uuid[], ending hookspin.ending, sent_at timestamptz, durations_ms integer[], status smallint, resends smallint
);

create or replace function hookspin.without_attempt(workspace_id text, delivery_ids uuid[], ending hookspin.ending) returns hookspin.completion
language sql immutable as $$
    select (workspace_id, delivery_ids, ending, null, null, null, null)::hookspin.completion
$$;

-- Row addresses, for use in the same statement. Looking each up alone suits the planner at any table size.
create or replace function hookspin.queue_rows(workspace_id text, delivery_ids uuid[]) returns tid[]
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return array(
        select (select queue.ctid from hookspin.queue where queue.workspace_id = workspace_id and queue.id = wanted)
        from unnest(delivery_ids) as wanted
    );
end $$;

create or replace function hookspin.finish(completions hookspin.completion[]) returns void
language plpgsql set enable_seqscan = off as $$
declare
    at constant timestamptz := hookspin.clock();
    delivery record;
begin
    for delivery in
        with done as (
            select address, id, event_id, subscription_id, workspace_id, attempt_count + (sent_at is not null)::integer as attempt_count,
                replay_count, ordering_key, is_test, ending, sent_at, duration_ms, status, resends
            from (
                select workspace_id, unnest(delivery_ids) as delivery_id, ending, sent_at, unnest(durations_ms) as duration_ms, status, resends
                from unnest(completions)
            ) as given, lateral (
                select ctid as address, id, event_id, subscription_id, attempt_count, replay_count, ordering_key, is_test
                from hookspin.queue where workspace_id = given.workspace_id and id = delivery_id offset 0
            ) as queued
        ), gone as (
            delete from hookspin.queue where ctid = any (array(select address from done))
        ), kept as (
            insert into hookspin.finished (
                id, event_id, subscription_id, workspace_id, attempt_count, replay_count, finished_at, ending, sent_at, duration_ms, status, resends
            )
            select id, event_id, subscription_id, workspace_id, attempt_count, replay_count, at, ending, sent_at, duration_ms, status, resends from done
        )
        select *, ordering_key is not null and row_number() over (partition by subscription_id, ordering_key) = 1 as frees_key,
            is_lost and row_number() over (partition by subscription_id, is_lost order by id) = 1 as is_oldest_loss
        from (select *, ending in ('exhausted', 'expired', 'refused', 'subscription_disabled') and not is_test as is_lost from done) as judged
        where ordering_key is not null or is_lost
    loop
        if delivery.is_oldest_loss then
            perform hookspin.note_loss(delivery.subscription_id, hookspin.id_time(delivery.id), at);
        end if;
        if delivery.frees_key then
            perform hookspin.free_key(delivery.workspace_id, delivery.subscription_id, delivery.ordering_key);
        end if;
        if delivery.is_lost and delivery.ending in ('exhausted', 'expired') then
            perform hookspin.announce(delivery.workspace_id, 'delivery.exhausted', json_build_object(
                'workspaceId', delivery.workspace_id, 'subscriptionId', delivery.subscription_id,
                'deliveryId', delivery.id, 'eventId', delivery.event_id, 'attemptCount', delivery.attempt_count, 'reason', delivery.ending
            ));
        end if;
    end loop;
end $$;

-- Cancels some of a stopped subscription's deliveries. Those in flight are left for their results to finish.
create or replace function hookspin.cancel_queued(subscription hookspin.subscriptions, reason hookspin.ending, how_many integer)
returns integer
language plpgsql as $$
declare
    ids constant uuid[] := array(
        select id from unnest('{blocked, held, waiting, ready}'::hookspin.stage[]) as wanted, lateral (
            select id from hookspin.queue
            where stage = wanted and stage <> 'leased' and workspace_id = subscription.workspace_id
                and subscription_id between subscription.id and subscription.id and id not in (select * from hookspin.leased_deliveries(subscription.id))
            order by subscription_id, id limit how_many
        ) as queued
        limit how_many
    );
begin
    perform hookspin.finish(array[hookspin.without_attempt(subscription.workspace_id, ids, reason)]);
    return cardinality(ids);
end $$;

-- Takes up to `how_many` deliveries that cannot be sent out of a lane's way, and returns the rows that it handled.
create or replace function hookspin.clear_obstacles(lane_id uuid, how_many integer, at timestamptz) returns integer
language plpgsql as $$
declare
    facts record;
    reason hookspin.ending;
    handled integer;
    followers uuid[];
    lapsed hookspin.completion[];
begin
    select * into facts from hookspin.lane_facts(lane_id);
    -- Read once, since authority can be granted again at any moment.
    reason := hookspin.stop_reason(facts.subscription);
    if reason is not null then
        -- Cancelling can wait, so it leaves part of the budget for lanes that have something to send.
        how_many := how_many - hookspin.claim_reserve();
        if how_many <= 0 then
            return 0;
        end if;
        handled := hookspin.cancel_queued(facts.subscription, reason, how_many);
        update hookspin.lanes set ready_at = null, wakes_at = null, has_more = false where subscription_id = lane_id and handled < how_many;
        return handled;
    end if;
    select count(*), array_agg(id) filter (where lapse is null and is_follower),
        array_agg(hookspin.without_attempt((facts.lane).workspace_id, array[id], lapse)) filter (where lapse is not null)
    into handled, followers, lapsed
    from hookspin.next_candidates(facts.lane, facts.subscription, facts.contract, true, how_many, at), unnest(candidates);
    update hookspin.queue set stage = 'blocked' where ctid = any (hookspin.queue_rows((facts.lane).workspace_id, followers));
    perform hookspin.finish(lapsed) where lapsed is not null;
    return handled;
end $$;
