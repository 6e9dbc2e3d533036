-- Metadata to join to the application's tables. No view shows a body, a secret, a header, response
-- text, or more of a URL than its origin. They are replaced, not dropped, so that views built on them
-- survive a migration; a new column goes at the end. The functions that they call run under the
-- reader's search path, so each has a `return` body, whose names are bound when it is created.

create or replace view hookspin.subscription_info as
select subscriptions.id, subscriptions.workspace_id, contract, state::text, disabled_reason, hookspin.origin_of(url) as origin,
    description, event_types, ordered, failures, failing_since, failed_at, last_category::text, last_status,
    probe_at as next_probe_at, created_at, updated_at
from hookspin.subscriptions
left join hookspin.lanes on lanes.subscription_id = subscriptions.id;

create or replace view hookspin.event_info as
select id, workspace_id, contract, type, idempotency_key, ordering_key, is_test, octet_length(body) as payload_bytes, created_at
from hookspin.events;

-- Private: each delivery with the attempt that is under way or that delivered it, from `sent_at` on.
-- Here and below, subqueries stand in for joins because they cost nothing when their column is not used.
create or replace view hookspin.deliveries as
select id, workspace_id, event_id, subscription_id, replay_count, due_at, ending, finished_at,
    attempt_count + (ending is null and sent_at is not null)::integer as attempt_count,
    case when ending is null and sent_at is not null then 'leased' else stage end as stage,
    sent_at, duration_ms, status, case when status is not null then 'success'::hookspin.category end as category, resends
from (
    select id, workspace_id, event_id, subscription_id, attempt_count, replay_count,
        stage, due_at, null::hookspin.ending as ending, null::timestamptz as finished_at,
        (select leased_at from hookspin.claims where subscription_id = queue.subscription_id and queue.id = any (delivery_ids)) as sent_at,
        null::integer as duration_ms, null::smallint as status, null::smallint as resends
    from hookspin.queue
    union all
    select id, workspace_id, event_id, subscription_id, attempt_count, replay_count,
        null::hookspin.stage, null::timestamptz, ending, finished_at, sent_at, duration_ms, status, resends
    from hookspin.finished
) as delivery;

create or replace view hookspin.delivery_info as
select id, workspace_id, event_id, subscription_id,
    (
        select events.type from hookspin.events
        where events.workspace_id = delivery.workspace_id and events.id between delivery.event_id and delivery.event_id
        order by events.id limit 1
    ) as event_type,
    (select contract from hookspin.subscriptions where subscriptions.id = delivery.subscription_id) as contract,
    coalesce(hookspin.state_of(ending), hookspin.unfinished_state(stage)) as state,
    ending::text as reason, attempt_count, replay_count,
    hookspin.next_attempt_at(subscription_id, stage, due_at) as next_attempt_at,
    coalesce(category, (select category from hookspin.attempts where delivery_id = delivery.id order by number desc limit 1))::text
        as last_category,
    coalesce(status, (select status from hookspin.attempts where delivery_id = delivery.id order by number desc limit 1)) as last_status,
    hookspin.id_time(id) as created_at, finished_at
from hookspin.deliveries as delivery;

create or replace view hookspin.attempt_info as
select delivery_id, number, cycle, started_at, attempts.duration_ms, attempts.category::text, attempts.status,
    workspace_id as delivery_workspace_id, coalesce(attempts.resends, 0) as resends
from hookspin.attempts join hookspin.deliveries on id = delivery_id
union all
select id, attempt_count, replay_count, sent_at, duration_ms, category::text, status, workspace_id, coalesce(resends, 0)
from hookspin.deliveries where sent_at is not null;

create or replace view hookspin.replay_info as
select delivery_id, number, requested_at, requested_by from hookspin.replays;
