-- Publishing runs in other people's transactions, so it only inserts, and locks no row.

-- Where Hookspin publishes its own events.
create or replace function hookspin.own_workspace() returns text
language sql immutable as $$
    select '_hookspin'
$$;

-- A request takes one of a run's slots for each of these begun.
create or replace function hookspin.slot_bytes() returns integer
language sql immutable as $$
    select 131072
$$;

create or replace function hookspin.slots_for(bytes integer) returns smallint
language sql immutable as $$
    select ((bytes + hookspin.slot_bytes() - 1) / hookspin.slot_bytes())::smallint
$$;

create or replace function hookspin.admits(subscription hookspin.subscriptions, event_type text) returns boolean
language sql immutable as $$
    select subscription.event_patterns is null or event_type collate "C" like any (subscription.event_patterns)
$$;

-- The deliveries that an event is owed. A publisher that is under way during an upgrade passes no body.
create or replace function hookspin.fan_out(
    workspace_id text, contract text, event_id uuid, event_type text, ordering_key text, body text default null
) returns table (id uuid, subscription_id uuid, ordering_key text, agent_id uuid)
language sql stable as $$
    select hookspin.delivery_id(event_id, subscriber.id), subscriber.id, case when subscriber.ordered then ordering_key end,
        subscriber.agent_id
    from hookspin.subscriptions as subscriber
    where subscriber.workspace_id = fan_out.workspace_id and subscriber.contract = fan_out.contract
        and subscriber.state <> 'deleted' and subscriber.state <> 'disabled'
        -- The subquery parses the body once, and only when a filter asks for it.
        and case when hookspin.admits(subscriber, event_type) then hookspin.passes(subscriber.filter_path, (select hookspin.filterable(body))) end
        and hookspin.stop_reason(subscriber) is null
$$;

create or replace function hookspin.position_under(ordering_key text) returns bigint
language sql volatile as $$
    select case when ordering_key is not null then nextval('hookspin.queue_positions') end
$$;

create type hookspin.new_delivery as (
    id uuid, event_id uuid, subscription_id uuid, slots smallint, ordering_key text, agent_id uuid,
    attempt_count integer, replay_count integer, is_test boolean
);

-- Starts a cycle for each delivery, and returns their count. Those with an ordering key take their positions in this order.
create or replace function hookspin.enqueue(workspace_id text, deliveries hookspin.new_delivery[], at timestamptz) returns integer
language plpgsql as $$
begin
    if deliveries = '{}' then
        return 0;
    end if;
    insert into hookspin.queue (
        id, event_id, subscription_id, slots, ordering_key, agent_id, attempt_count, replay_count, is_test,
        workspace_id, due_at, cycle_started_at, position
    )
    select *, workspace_id, at, at, hookspin.position_under(ordering_key) from unnest(deliveries);
    return cardinality(deliveries);
end $$;

-- Stores an event and queues a delivery for each subscriber. Given `recipients`, a subscription's id
-- and its executor's must both be among them.
create or replace function hookspin.store_event(
    workspace_id text, contract text, event_id uuid, event_type text, body text,
    idempotency_key text default null, ordering_key text default null, recipients uuid[] default null
) returns uuid
-- Planning costs more than publishing, so a connection keeps its plans, even those made on small tables.
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
#variable_conflict use_variable
declare
    created_at constant timestamptz := hookspin.id_time(event_id);
    slots constant smallint := hookspin.slots_for(octet_length(body));
    earlier hookspin.events;
    owed hookspin.new_delivery[];
    queued integer;
begin
    if idempotency_key is null then
        insert into hookspin.events (id, created_at, workspace_id, contract, type, ordering_key, body)
        values (event_id, created_at, workspace_id, contract, event_type, ordering_key, body);
    else
        -- Going round again covers an earlier event that is pruned between the two statements.
        loop
            insert into hookspin.events (id, created_at, workspace_id, contract, type, idempotency_key, ordering_key, body)
            values (event_id, created_at, workspace_id, contract, event_type, idempotency_key, ordering_key, body)
            on conflict do nothing;
            exit when found;
            -- Only the key's own index gives this order, whatever the statistics say.
            select * into earlier from hookspin.events
            where events.workspace_id = workspace_id and events.idempotency_key between idempotency_key and idempotency_key
            order by events.idempotency_key limit 1;
            continue when not found;
            -- Other contracts' envelopes hold the event's id and time, so their bodies always differ.
            if earlier.contract <> contract or earlier.type <> event_type
                or earlier.ordering_key is distinct from ordering_key
                or (contract = 'standard' and earlier.body <> body)
            then
                perform hookspin.refuse('PT409', 'this idempotency key was already used for a different event');
            end if;
            return earlier.id;
        end loop;
    end if;

    owed := array(
        select (due.id, event_id, due.subscription_id, slots, due.ordering_key, due.agent_id, 0, 0, false)::hookspin.new_delivery
        from hookspin.fan_out(workspace_id, contract, event_id, event_type, ordering_key, body) as due
        where recipients is null or array[due.subscription_id, due.agent_id] <@ recipients
    );
    -- Unlike PERFORM, an assignment needs no executor.
    queued := hookspin.enqueue(workspace_id, owed, created_at);
    return event_id;
end $$;

-- Stores a workspace's standard events with two inserts, which cost a fraction of two for each. Returns the ids
-- of those that were stored; the others repeat an idempotency key.
create or replace function hookspin.store_events(
    workspace_id text, ids uuid[], event_types text[], bodies text[], idempotency_keys text[], ordering_keys text[]
) returns uuid[]
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
#variable_conflict use_variable
declare
    stored uuid[];
    owed hookspin.new_delivery[];
begin
    with inserted as (
        insert into hookspin.events (id, created_at, workspace_id, contract, type, idempotency_key, ordering_key, body)
        select given.id, hookspin.id_time(given.id), workspace_id, 'standard', given.type, given.idempotency_key, given.ordering_key, given.body
        from unnest(ids, event_types, idempotency_keys, ordering_keys, bodies) as given (id, type, idempotency_key, ordering_key, body)
        on conflict do nothing
        returning events.id, events.type, events.ordering_key, events.body, hookspin.slots_for(octet_length(events.body)) as slots
    )
    select array(select inserted.id from inserted), array(
        select (due.id, inserted.id, due.subscription_id, inserted.slots, due.ordering_key, null, 0, 0, false)::hookspin.new_delivery
        -- The offset keeps the events outermost, so that positions follow their order.
        from inserted, lateral (
            select * from hookspin.fan_out(workspace_id, 'standard', inserted.id, inserted.type, inserted.ordering_key, inserted.body) offset 0
        ) as due
    ) into stored, owed;
    perform hookspin.enqueue(workspace_id, owed, hookspin.clock());
    return stored;
end $$;

create or replace function hookspin.publish_standard(
    workspace_id text, event_type text, body text, idempotency_key text, ordering_key text
) returns uuid
language sql as $$
    select hookspin.store_event(
        workspace_id, 'standard', hookspin.new_event_id(hookspin.clock()), event_type,
        hookspin.checked_body(workspace_id, event_type, body, idempotency_key, ordering_key), idempotency_key, ordering_key
    )
$$;

-- The workspace id may be of any type, so that a uuid or bigint column needs no cast. It becomes
-- text through concat, because a cast could be a caller's own function, run with our rights.
create or replace function hookspin.publish(
    workspace_id anycompatible, event_type text, payload text, idempotency_key text default null, ordering_key text default null
) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    return hookspin.publish_standard(concat(workspace_id), event_type, payload, idempotency_key, ordering_key);
end $$;

create or replace function hookspin.publish(
    workspace_id anycompatible, event_type text, payload json, idempotency_key text default null, ordering_key text default null
) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    return hookspin.publish_standard(concat(workspace_id), event_type, payload::text, idempotency_key, ordering_key);
end $$;

create or replace function hookspin.publish(
    workspace_id anycompatible, event_type text, payload jsonb, idempotency_key text default null, ordering_key text default null
) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    return hookspin.publish_standard(concat(workspace_id), event_type, payload::text, idempotency_key, ordering_key);
end $$;

-- install/publish_overloads.sql says why this exists.
create domain hookspin.event_type as text;
