-- Ways to find a workspace's deliveries, newest first. Each reads at most `how_many` entries from
-- each index that it uses. `reach` is the id below which it has not looked, or null at the end. `state` may
-- also be `failing`: waiting for a retry, or in one.
--
-- Here and in the other history functions, `between x and x` with an `order by` stands for `= x`.
-- It asks for an order that only one index gives, so with sorting turned off the planner takes
-- that index whatever the statistics say.

create or replace function hookspin.scan_by_state(
    workspace_id text, state text, before uuid, how_many integer, out ids uuid[], out reach uuid
)
language plpgsql stable as $$
#variable_conflict use_variable
begin
    ids := array(
        (
            select queue.id from hookspin.queue
            where coalesce(state = 'pending', true) and queue.workspace_id = workspace_id and queue.id < before
            order by queue.id desc limit how_many
        ) union all (
            select queue.id from hookspin.queue
            where state = 'failing' and queue.stage = 'waiting' and queue.attempt_count > 0 and queue.workspace_id = workspace_id and queue.id < before
            order by queue.id desc limit how_many
        ) union all (
            select id from hookspin.claims, unnest(claims.delivery_ids) as id
            where state = 'processing' and claims.workspace_id = workspace_id and id < before
        ) union all (
            select finished.id from hookspin.finished
            where coalesce(state = 'succeeded', true) and finished.workspace_id = workspace_id and finished.id < before
            order by finished.id desc limit how_many
        ) union all (
            select undelivered.id from unnest(enum_range(null::hookspin.ending)) as wanted (ending), lateral (
                select finished.id from hookspin.finished
                where finished.workspace_id = workspace_id and finished.ending <> 'delivered'
                    and finished.ending between wanted.ending and wanted.ending and finished.id < before
                order by finished.ending desc, finished.id desc limit how_many
            ) as undelivered
            where state in ('failed', 'cancelled') and hookspin.state_of(wanted.ending) = state
        )
        order by 1 desc limit how_many
    );
    reach := ids[how_many];
end $$;

create or replace function hookspin.scan_by_subscription(
    workspace_id text, subscription_id uuid, state text, before uuid, how_many integer, out ids uuid[], out reach uuid
)
language plpgsql stable as $$
#variable_conflict use_variable
begin
    ids := array(
        (
            select queued.id from unnest(enum_range(null::hookspin.stage)) as wanted (stage), lateral (
                select queue.id from hookspin.queue
                where queue.stage = wanted.stage and queue.stage <> 'leased' and queue.workspace_id = workspace_id
                    and queue.subscription_id between subscription_id and subscription_id and queue.id < before
                order by queue.subscription_id desc, queue.id desc limit how_many
            ) as queued
            where coalesce(state = 'pending' or (state = 'failing' and wanted.stage = 'waiting'), true)
        ) union all (
            select id from hookspin.claims, unnest(claims.delivery_ids) as id
            where state = 'processing' and claims.subscription_id = subscription_id and id < before
        ) union all (
            select finished.id from hookspin.finished
            where coalesce(state not in ('pending', 'processing', 'failing'), true)
                and finished.subscription_id = subscription_id and finished.id < before
            order by finished.id desc limit how_many
        )
        order by 1 desc limit how_many
    );
    reach := ids[how_many];
end $$;

create or replace function hookspin.scan_by_event_type(
    workspace_id text, event_type text, before uuid, how_many integer, out ids uuid[], out reach uuid
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    -- A cursor may stand among one event's deliveries, on either side of the event's own id.
    event_ids constant uuid[] := hookspin.newest_events(
        workspace_id, event_type,
        case when before = hookspin.first_sibling_id(before) then before else hookspin.last_sibling_id(before) end,
        how_many
    );
    first_ids constant uuid[] := array(
        select distinct hookspin.first_sibling_id(event.id) from unnest(event_ids) as event (id) order by 1 desc
    );
begin
    ids := array(
        select sibling.id from unnest(first_ids) with ordinality as event (first_id, place), lateral (
            select delivery.id from hookspin.delivery_info as delivery
            where delivery.workspace_id = workspace_id
                and delivery.id >= event.first_id and delivery.id < least(before, hookspin.last_sibling_id(event.first_id))
            order by delivery.id desc limit how_many
        ) as sibling
        order by event.place, sibling.id desc limit how_many
    );
    reach := coalesce(ids[how_many], hookspin.first_sibling_id(event_ids[how_many]));
end $$;

-- The workspace's event types that fit one with `*`, or null if there are too many to read one by one.
create or replace function hookspin.matching_types(workspace_id text, event_type text) returns text[]
language plpgsql stable as $$
#variable_conflict use_variable
declare
    prefix constant text := split_part(event_type, '*', 1);
    patterns constant text[] := hookspin.patterns_of(array[event_type]);
    matching text[] := array[]::text[];
    next text := (select events.type from hookspin.events where events.workspace_id = workspace_id and events.type >= prefix order by events.type limit 1);
begin
    for _visit in 1..300 loop
        if starts_with(next, prefix) is not true then
            return matching;
        elsif next collate "C" like any (patterns) then
            matching := matching || next;
            exit when cardinality(matching) > 20;
        end if;
        next := (select events.type from hookspin.events where events.workspace_id = workspace_id and events.type > next order by events.type limit 1);
    end loop;
    return null;
end $$;

-- Given a type with `*`, this may also return events of other types.
create or replace function hookspin.newest_events(workspace_id text, event_type text, before uuid, how_many integer)
returns uuid[]
language plpgsql stable as $$
#variable_conflict use_variable
declare
    types constant text[] := case when strpos(event_type, '*') > 0 then hookspin.matching_types(workspace_id, event_type) when event_type is not null then array[event_type] end;
begin
    if types is null then
        return array(
            select events.id from hookspin.events
            where events.workspace_id = workspace_id and events.id < before
            order by events.id desc limit how_many
        );
    end if;
    return array(
        select newest.id from unnest(types) as wanted (type), lateral (
            select events.id from hookspin.events
            where events.workspace_id = workspace_id and events.type between wanted.type and wanted.type and events.id < before
            order by events.type desc, events.id desc limit how_many
        ) as newest
        order by 1 desc limit how_many
    );
end $$;

-- Of the scans that a list's filters allow, the one that gets furthest: that of the rarest filter.
create or replace function hookspin.scan_deliveries(
    workspace_id text, state text, subscription_id uuid, event_type text, before uuid, how_many integer,
    out ids uuid[], out reach uuid
)
language plpgsql stable as $$
begin
    select scan.ids, scan.reach into ids, reach from (
        select * from hookspin.scan_by_subscription(workspace_id, subscription_id, state, before, how_many)
        where subscription_id is not null
        union all
        select * from hookspin.scan_by_event_type(workspace_id, event_type, before, how_many)
        where event_type is not null
        union all
        select * from hookspin.scan_by_state(workspace_id, state, before, how_many)
        where state is not null or (subscription_id is null and event_type is null)
    ) as scan
    order by scan.reach nulls first limit 1;
end $$;
