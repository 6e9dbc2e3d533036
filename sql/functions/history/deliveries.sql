-- Reading deliveries and attempts. `caller` is api, operator or workspace. The functions are stable
-- so that they read one snapshot, in which a delivery is either queued or finished.

create or replace function hookspin.unfinished_state(stage hookspin.stage) returns text
language sql immutable
return case stage when 'leased' then 'processing' else 'pending' end;

-- The earliest start of a queued delivery's next attempt, or null when no time can be named.
create or replace function hookspin.next_attempt_at(subscription_id uuid, stage hookspin.stage, due_at timestamptz)
returns timestamptz
language plpgsql stable strict security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    perform hookspin.require_role('hookspin_reader');
    return (
        select nullif(greatest(due_at, (hookspin.admission(subscriptions, contracts, lanes, hookspin.clock())).opens_at), 'infinity')
        from hookspin.subscriptions
        join hookspin.contracts on contracts.name = subscriptions.contract
        join hookspin.lanes on lanes.subscription_id = subscriptions.id
        where subscriptions.id = subscription_id and stage not in ('leased', 'blocked')
            and hookspin.stop_reason(subscriptions) is null
    );
end $$;

create or replace function hookspin.may_see(caller text, contract text) returns boolean
language sql immutable as $$
    select caller in ('api', 'operator') or contract = 'standard'
$$;

-- A page from the items that a list found, which are one more than a page if another follows, and
-- from how far it looked.
create or replace function hookspin.page_of(items json[], page_size integer, cursor_key text, reach uuid) returns json
language sql stable as $$
    select json_build_object(
        'data', to_json(items[1:page_size]),
        'nextCursor', case when cardinality(items) > page_size then items[page_size] ->> cursor_key else reach::text end
    )
$$;

create or replace function hookspin.delivery_json(delivery record, caller text) returns json
language plpgsql stable as $$
begin
    return json_build_object(
        'id', delivery.id, 'eventId', delivery.event_id, 'eventType', delivery.event_type,
        'subscription', (select hookspin.subscription_summary(subscriptions, caller) from hookspin.subscriptions where id = delivery.subscription_id),
        'subscriptionId', delivery.subscription_id, 'state', delivery.state, 'reason', delivery.reason,
        'attemptCount', delivery.attempt_count, 'replayCount', delivery.replay_count,
        'nextAttemptAt', hookspin.utc_text(delivery.next_attempt_at),
        'lastCategory', delivery.last_category, 'lastStatus', delivery.last_status,
        'createdAt', hookspin.utc_text(delivery.created_at), 'finishedAt', hookspin.utc_text(delivery.finished_at)
    );
end $$;

create or replace function hookspin.find_delivery(caller text, workspace_id text, delivery_id uuid) returns record
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    delivery hookspin.delivery_info;
begin
    select * into delivery from hookspin.delivery_info as wanted
    where wanted.workspace_id = workspace_id and wanted.id between delivery_id and delivery_id
    order by wanted.id limit 1;
    if not found or hookspin.may_see(caller, delivery.contract) is not true then
        perform hookspin.refuse('PT404', 'there is no such delivery in this workspace');
    end if;
    return delivery;
end $$;

create or replace function hookspin.get_delivery(caller text, workspace_id text, delivery_id uuid) returns json
language plpgsql stable as $$
begin
    return hookspin.delivery_json(hookspin.find_delivery(caller, workspace_id, delivery_id), caller);
end $$;

-- The work of one call is bounded. Where the filters match few of the rows that it read, the page
-- is short and its cursor says where to go on.
create or replace function hookspin.list_deliveries(
    caller text, workspace_id text, page_size integer default 50, cursor uuid default null,
    state text default null, subscription_id uuid default null, event_id uuid default null, event_type text default null,
    since timestamptz default null, until timestamptz default null, is_failing boolean default false
) returns json
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    lowest constant uuid := greatest(hookspin.first_id_at(coalesce(since, '-infinity')), hookspin.first_sibling_id(event_id));
    before uuid := least(cursor, hookspin.first_id_at(coalesce(until, 'infinity')), hookspin.last_sibling_id(event_id));
    patterns constant text[] := hookspin.patterns_of(array[event_type]);
    items json[] := '{}'::json[];
    how_many integer;
    scan record;
begin
    if subscription_id is not null and (
        select owned.workspace_id = workspace_id and hookspin.may_see(caller, owned.contract)
        from hookspin.subscriptions as owned where owned.id = subscription_id
    ) is not true then
        return hookspin.page_of(items, page_size, 'id', null);
    end if;

    foreach how_many in array array[page_size + 1, 250] loop
        scan := hookspin.scan_deliveries(workspace_id, case when is_failing then 'failing' else state end, subscription_id, event_type, before, how_many);
        items := items || array(
            select hookspin.delivery_json(delivery, caller)
            from unnest(scan.ids) with ordinality as candidate (id, place), lateral (
                select * from hookspin.delivery_info as wanted
                where wanted.workspace_id = workspace_id and wanted.id between candidate.id and candidate.id
                    and (state is null or wanted.state = state)
                    and (subscription_id is null or wanted.subscription_id = subscription_id)
                    and (event_id is null or wanted.event_id = event_id)
                    and (event_type is null or wanted.event_type like any (patterns))
                    and (not is_failing or (wanted.finished_at is null and wanted.last_category <> 'success' and exists (
                        select from hookspin.queue where queue.workspace_id = workspace_id and queue.id = candidate.id and queue.stage::text = 'waiting'
                    )))
                order by wanted.id limit 1
            ) as delivery
            where candidate.id >= lowest and hookspin.may_see(caller, delivery.contract)
            order by candidate.place limit page_size + 1 - cardinality(items)
        );
        before := case when scan.reach > lowest then scan.reach end;
        exit when before is null or cardinality(items) > page_size;
    end loop;
    return hookspin.page_of(items, page_size, 'id', before);
end $$;

-- A claim and a change of URL both read the clock under the lane's lock, so their times give their order.
create or replace function hookspin.url_at(lane_id uuid, at timestamptz) returns text
language sql stable as $$
    (select url from hookspin.former_urls where subscription_id = lane_id and replaced_at > at order by replaced_at, number limit 1)
    union all
    select url from hookspin.subscriptions where id = lane_id
    limit 1
$$;

-- The one under way has no category.
create or replace function hookspin.attempts_of(workspace_id text, delivery_id uuid) returns setof hookspin.attempts
language sql stable as $$
    select * from hookspin.attempts where attempts.delivery_id = attempts_of.delivery_id
    union all
    select id, sent_at, attempt_count, replay_count, category, duration_ms, status, null, resends, null from (
        select * from hookspin.deliveries
        where deliveries.workspace_id = attempts_of.workspace_id and id between delivery_id and delivery_id order by id limit 1
    ) as latest
    where sent_at is not null
$$;

create or replace function hookspin.list_attempts(
    caller text, workspace_id text, delivery_id uuid, page_size integer default 50, cursor integer default null,
    category text default null
) returns json
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    delivery constant hookspin.delivery_info := hookspin.find_delivery(caller, workspace_id, delivery_id);
    items json[];
begin
    items := array(
        select json_build_object(
            'number', attempt.number, 'cycle', attempt.cycle, 'startedAt', hookspin.utc_text(attempt.started_at),
            'url', hookspin.visible_url(hookspin.url_at(delivery.subscription_id, attempt.started_at), caller),
            'durationMs', attempt.duration_ms, 'category', attempt.category, 'status', attempt.status,
            'response', case when caller <> 'operator' then attempt.response end,
            'location', case when caller <> 'operator' then attempt.location end, 'resends', coalesce(attempt.resends, 0)
        )
        from hookspin.attempts_of(workspace_id, delivery_id) as attempt
        where (cursor is null or attempt.number < cursor) and (category is null or attempt.category::text = category)
        order by attempt.number desc limit page_size + 1
    );
    return hookspin.page_of(items, page_size, 'number', null);
end $$;
