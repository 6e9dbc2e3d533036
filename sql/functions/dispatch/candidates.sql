-- A lane's next deliveries, and what keeps any of them from going.

-- `lapse` says why one must end without another attempt, and `is_follower` marks one that is behind its ordering key.
create type hookspin.candidate as (
    id uuid, event_id uuid, bytes integer, is_ready boolean, ordering_key text, batch_limit integer, lapse hookspin.ending, is_follower boolean
);

create or replace function hookspin.ready_deliveries(workspace text, lane_id uuid, from_id uuid) returns setof hookspin.queue
language sql stable as $$
    -- The range asks for an order that the primary key cannot give, so the planner never walks the workspace.
    select * from hookspin.queue
    where stage = 'ready' and workspace_id = workspace and subscription_id between lane_id and lane_id and id >= from_id
    order by subscription_id, id
$$;

-- A lane's next deliveries that are not in flight: due retries, then the oldest of the rest.
-- A probe spends the attempt of one that has many left, since the others may be what is refused.
create or replace function hookspin.due_deliveries(lane hookspin.lanes, has_claims boolean, how_many integer, at timestamptz)
returns setof hookspin.queue
language sql stable as $$
    select * from (
        select * from hookspin.retries_in_order(lane.workspace_id, lane.subscription_id)
        where due_at <= at and (not has_claims or id not in (select * from hookspin.leased_deliveries(lane.subscription_id)))
        limit greatest(how_many, 50)
    ) as retry
    where cycle_attempts = 1 or lane.probe_at is null or lane.cursor is null
    union all
    select * from hookspin.ready_deliveries(lane.workspace_id, lane.subscription_id, lane.cursor)
    where not has_claims or id not in (select * from hookspin.leased_deliveries(lane.subscription_id))
    limit how_many
$$;

create or replace function hookspin.lapse_of(meant_for uuid, cycle_started_at timestamptz, agent_id uuid, cycle_limit interval, at timestamptz)
returns hookspin.ending
language sql stable as $$
    select case when meant_for <> agent_id then 'authority_revoked'::hookspin.ending when cycle_started_at + cycle_limit < at then 'expired' end
$$;

create or replace function hookspin.mark_followers(lane_id uuid, candidates hookspin.candidate[]) returns hookspin.candidate[]
language plpgsql stable as $$
declare
    next hookspin.candidate;
    marked hookspin.candidate[];
    key text;
    head uuid;
begin
    foreach next in array candidates loop
        if next.ordering_key is distinct from key then
            key := next.ordering_key;
            head := case when key is not null then hookspin.head_of_key(lane_id, key) end;
        end if;
        next.is_follower := next.id <> coalesce(head, next.id);
        marked := marked || next;
    end loop;
    return marked;
end $$;

create or replace function hookspin.next_candidates(
    lane hookspin.lanes, subscription hookspin.subscriptions, contract hookspin.contracts, has_claims boolean, how_many integer, at timestamptz
) returns table (candidates hookspin.candidate[])
language sql stable as $$
    select case when count(ordering_key) > 0 then hookspin.mark_followers(lane.subscription_id, array_agg(candidate))
        else coalesce(array_agg(candidate), '{}') end
    from hookspin.due_deliveries(lane, has_claims, how_many, at), lateral (
        select (
            id, event_id,
            case when lane.batch_events is null then slots * hookspin.slot_bytes() else (select bytes from hookspin.bytes_in_batch(workspace_id, event_id)) end,
            stage = 'ready', ordering_key, hookspin.batch_limit(batch_limit, cycle_attempts, coalesce(subscription.wait_seconds, contract.wait_seconds)),
            hookspin.lapse_of(agent_id, cycle_started_at, subscription.agent_id, contract.cycle_limit, at), false
        )::hookspin.candidate as candidate
    ) as judged
$$;
