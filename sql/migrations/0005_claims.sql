-- Claims get a table of their own, and lanes say when they have work. The queue comes last, because
-- publishers wait from its first change until the commit.

drop type if exists hookspin.claims cascade;

-- The attempts under way: one row for each subscription and lease. Their deliveries stay in the queue
-- as they were, so what is in flight is always counted from here.
create table hookspin.claims (
    subscription_id uuid not null,
    lease uuid not null,
    -- The lease expires a fixed time after this.
    leased_at timestamptz not null,
    -- Null for a test event, and once the run has died.
    run_id uuid,
    workspace_id text collate "C" not null,
    -- Those that have no result yet.
    delivery_ids uuid[] not null constraint claim_has_deliveries check (delivery_ids <> '{}'),
    primary key (subscription_id, lease)
);
alter table hookspin.claims alter delivery_ids set storage main;

-- Requests that a run look at a lane. Each transaction writes only rows of its own, so an
-- application never holds a lock that a run needs, nor waits for one.
create table hookspin.wakeups (
    xid xid8 not null default pg_current_xact_id(),
    subscription_id uuid not null,
    -- The least id that the transaction may have made ready.
    first_id uuid not null,
    primary key (xid, subscription_id)
) with (vacuum_truncate = false);

-- How an endpoint answers. An untried one counts as slow from its first claim until it answers promptly,
-- and a prompt one is untried again after one slow answer.
create type hookspin.speed as enum ('untried', 'slow', 'prompt');

alter table hookspin.lanes
    drop in_flight, drop resume_id, drop rewound_at, alter share drop default,
    add workspace_id text collate "C",
    -- Every ready delivery before this id is in flight or has a wakeup. Null is past them all.
    add cursor uuid,
    -- Whether its last turn left work that was due.
    add has_more boolean not null default false,
    -- Since when it has waited for a turn. Null while it has nothing that it may send.
    add ready_at timestamptz,
    -- When a retry comes due, or its rate limit or breaker opens.
    add wakes_at timestamptz,
    add speed hookspin.speed not null default 'untried';
update hookspin.lanes set workspace_id = subscriptions.workspace_id from hookspin.subscriptions where id = subscription_id;
alter table hookspin.lanes alter workspace_id set not null;
create index lanes_ready on hookspin.lanes (speed, workspace_id, ready_at) where ready_at is not null;
create index lanes_sleeping on hookspin.lanes (wakes_at) where wakes_at is not null;
insert into hookspin.wakeups (subscription_id, first_id)
select subscription_id, '00000000-0000-0000-0000-000000000000' from hookspin.lanes;

alter table hookspin.runs
    drop turn,
    -- For each speed, the workspace that had the last turn.
    add turn_cursors text[] not null default '{"", "", ""}',
    -- Wakeups are left only of these transactions: those from `next_xid` on, and those that were open.
    add next_xid xid8 not null default '0',
    add open_xids xid8[] not null default '{}';

alter table hookspin.contracts
    add replays_only_failures boolean not null default false,
    add operator_may_replay boolean not null default true;

-- The workspaces that pruning has found old events in, and not yet got through.
create table hookspin.prune_queue (
    workspace_id text collate "C" primary key,
    next_event_id uuid not null,
    pruned_at timestamptz not null default '-infinity'
);
create index prune_queue_by_turn on hookspin.prune_queue (pruned_at);
alter table hookspin.retention drop after_event_id;

-- The attempt that delivered is kept here, which spares most deliveries a row in `attempts`.
alter table hookspin.finished add sent_at timestamptz, add duration_ms integer, add status smallint;

-- views.sql completes this again. It must let go of the queue's columns first.
create or replace view hookspin.attempt_info as
select delivery_id, number, cycle, started_at, duration_ms, category::text, status from hookspin.attempts;

-- The stages `leased` and `held` are no longer stored, and the counts leave out an attempt under way.
-- Under an ordering key, the delivery that has started has the position 0.
lock table hookspin.queue;
insert into hookspin.claims (subscription_id, lease, leased_at, workspace_id, delivery_ids)
select subscription_id, lease, min(leased_at), workspace_id, array_agg(id) from hookspin.queue
where stage = 'leased' group by subscription_id, lease, workspace_id;
update hookspin.queue set
    stage = 'ready', due_at = leased_at, attempt_count = attempt_count - 1, cycle_attempts = cycle_attempts - 1,
    position = position * 0
where stage = 'leased';
drop index hookspin.queue_by_due_time;
alter table hookspin.queue
    drop lease, drop leased_at,
    -- The executor that a task event was meant for.
    add agent_id uuid;
