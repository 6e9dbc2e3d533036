-- The ledger's tables. The hot ones have no foreign keys: checking one locks the referenced row,
-- which would make publishers wait for each other and for workers.
--
-- A predicate such as `where type is not null` excludes no row. It hides its index from queries
-- that do not name that column: on a table analysed while empty, all indexes look equally cheap.

-- Where an unfinished delivery stands.
--   ready    due, and visible to claims
--   leased   an attempt is under way
--   waiting  a retry that is not due yet
--   held     due, but its subscription is paused, rate limited or being probed
--   blocked  behind an earlier delivery with the same ordering key
create type hookspin.stage as enum ('ready', 'leased', 'waiting', 'held', 'blocked');

create type hookspin.category as enum (
    'success', 'http_error', 'timeout', 'network', 'tls', 'protocol_error', 'dns_unavailable',
    'missing_configuration', 'interrupted', 'destination_rejected'
);

-- Why a delivery finished. Its state follows from this.
create type hookspin.ending as enum (
    'delivered',
    'exhausted', 'refused', 'expired',
    'cancel_requested', 'subscription_disabled', 'subscription_deleted', 'authority_revoked'
);

create type hookspin.subscription_state as enum ('active', 'paused', 'disabled', 'deleted');

-- One row for each contract: the retry policy that goes with its signature scheme.
create table hookspin.contracts (
    name text collate "C" primary key,
    budget_ms integer not null,
    -- A cycle has one attempt more than it has waits.
    wait_seconds integer[] not null,
    jitter double precision not null,
    cycle_limit interval,
    retries_408 boolean not null,
    retries_any_status boolean not null,
    rotation_grace interval not null,
    max_in_flight integer,
    default_rate_count integer,
    default_rate_seconds integer,
    -- Workspace tokens, test events, custom headers and schedules, ordering, response capture,
    -- the breaker, disabling on failure and bulk recovery.
    self_service boolean not null
);

create table hookspin.subscriptions (
    id uuid primary key default gen_random_uuid(),
    workspace_id text collate "C" not null,
    contract text collate "C" not null references hookspin.contracts,
    state hookspin.subscription_state not null default 'active',
    url text not null,
    description text not null default '',
    -- Null admits every type.
    event_types text[],
    -- The same filter as LIKE patterns, kept by a trigger.
    event_patterns text[],
    ordered boolean not null default false,
    -- Null means the contract's schedule.
    wait_seconds integer[],
    max_in_flight integer,
    -- At most rate_count attempts start in any rate_seconds.
    rate_count integer,
    rate_seconds integer,
    capture_responses boolean not null default false,
    sealed_headers text,
    header_names text[] not null default '{}',
    connection_id uuid,
    agent_id uuid,
    filter_executor boolean not null default true,
    disabled_reason text,
    disabled_at timestamptz,
    created_at timestamptz not null,
    updated_at timestamptz not null,
    constraint rate_has_count_and_period check ((rate_count is null) = (rate_seconds is null)),
    constraint rate_within_bounds check (rate_count between 1 and 1000000 and rate_seconds between 1 and 3600),
    constraint in_flight_within_bounds check (max_in_flight between 1 and 1000),
    constraint schedule_within_bounds check (
        cardinality(wait_seconds) <= 24
        and array_position(wait_seconds, null) is null
        and 1 <= all (wait_seconds) and 86400 >= all (wait_seconds)
    ),
    constraint connection_names_its_agent check ((connection_id is null) = (agent_id is null)),
    constraint disabled_reason_is_known check (disabled_reason in ('requested', 'gone', 'failing')),
    constraint reason_iff_disabled check ((state = 'disabled') = (disabled_reason is not null))
);
create index subscriptions_by_workspace on hookspin.subscriptions (workspace_id, created_at, id)
    where state <> 'deleted';
create index subscriptions_deleted on hookspin.subscriptions (workspace_id) where state = 'deleted';
create unique index one_subscription_per_connection on hookspin.subscriptions (workspace_id, connection_id)
    where connection_id is not null and state <> 'deleted';

-- The spans in which a subscription was disabled, so that recovery can tell what it missed.
create table hookspin.outages (
    subscription_id uuid not null references hookspin.subscriptions on delete cascade,
    began_at timestamptz not null,
    ended_at timestamptz
);
create index outages_by_subscription on hookspin.outages (subscription_id, began_at);

-- Sealed values are `<sealing key id>.<base64>`. The database never sees the key.
create table hookspin.secrets (
    subscription_id uuid not null references hookspin.subscriptions on delete cascade,
    number bigint generated always as identity,
    sealed text not null,
    -- Null for the current secret.
    expires_at timestamptz,
    primary key (subscription_id, number)
);
create index secrets_by_expiry on hookspin.secrets (expires_at) where expires_at is not null;
create index secrets_by_sealing_key on hookspin.secrets (split_part(sealed, '.', 1));
create index subscriptions_by_sealing_key on hookspin.subscriptions (split_part(sealed_headers, '.', 1))
    where sealed_headers is not null;

-- The ids of the keys that sealed values use. A run must hold them all.
create table hookspin.sealing_keys (
    id text primary key
);

-- A subscription's flow state, which workers own and publishers never touch. Whoever changes a
-- subscription or one of its deliveries locks its lane first.
create table hookspin.lanes (
    subscription_id uuid primary key references hookspin.subscriptions on delete cascade,
    in_flight integer not null default 0,
    -- How many attempts may be in flight: grows while the endpoint answers.
    share integer not null default 4,
    answered_at timestamptz,
    -- Under a backlog, the last delivery claimed, and when a claim last began from the oldest.
    resume_id uuid,
    rewound_at timestamptz,
    -- Recent claims, oldest first. Kept only under a rate limit.
    claimed_at timestamptz[] not null default '{}',
    claimed_counts integer[] not null default '{}',
    -- Failures since the last success.
    failures integer not null default 0,
    failing_since timestamptz,
    failed_at timestamptz,
    last_category hookspin.category,
    last_status smallint,
    -- Not null while the breaker is open: when the next single attempt may start.
    probe_at timestamptz
) with (fillfactor = 50);
create index lanes_failing on hookspin.lanes (failing_since) where failing_since is not null;

-- Requests that a worker look at a subscription's parked deliveries. Others only insert, so that
-- an application's transaction never holds a lock that a worker needs.
create table hookspin.reviews (
    subscription_id uuid not null,
    due_at timestamptz not null
);
create index reviews_by_due_time on hookspin.reviews (due_at);
create index reviews_by_subscription on hookspin.reviews (subscription_id);

create table hookspin.events (
    -- A UUIDv7 that holds created_at to the microsecond, so id order is time order.
    id uuid not null,
    created_at timestamptz not null,
    -- Sent to one subscription on request, and never recovered to another.
    is_test boolean not null default false,
    workspace_id text collate "C" not null,
    contract text collate "C" not null,
    type text collate "C" not null,
    idempotency_key text collate "C",
    ordering_key text collate "C",
    body text not null,
    primary key (workspace_id, id)
);
create index events_by_type on hookspin.events (workspace_id, type, id) where type is not null;
create unique index one_event_per_idempotency_key on hookspin.events (workspace_id, idempotency_key)
    where idempotency_key is not null;

-- The default compression is several times slower, and runs in the publisher's transaction.
do $$
begin
    alter table hookspin.events alter column body set compression lz4;
exception when feature_not_supported then null;
end $$;

create sequence hookspin.queue_positions;

-- Unfinished deliveries.
create table hookspin.queue (
    -- Derived from the event's and the subscription's ids; starts with the event's time.
    id uuid not null,
    event_id uuid not null,
    subscription_id uuid not null,
    -- While leased, this is the crash deadline: when the delivery is due if no result comes.
    due_at timestamptz not null,
    cycle_started_at timestamptz not null,
    stage hookspin.stage not null default 'ready',
    attempt_count integer not null default 0,
    cycle_attempts smallint not null default 0,
    -- A run's slots that the body takes, one for each 128 KiB begun.
    slots smallint not null,
    replay_count integer not null default 0,
    cancel_requested boolean not null default false,
    is_test boolean not null default false,
    workspace_id text collate "C" not null,
    lease uuid,
    -- The lease expires a fixed time after this.
    leased_at timestamptz,
    -- Set only for an ordered subscription.
    ordering_key text collate "C",
    position bigint,
    primary key (workspace_id, id)
) with (
    autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 20000,
    -- Truncating needs a lock that would stall publishers.
    vacuum_truncate = false
);
create index queue_by_stage on hookspin.queue (stage, workspace_id, subscription_id, id) where stage <> 'leased';
-- Every claim writes to this one, so it is narrow and grows at one end.
create index queue_by_lease_time on hookspin.queue (leased_at) where stage = 'leased';
create index queue_by_due_time on hookspin.queue (due_at) where stage = 'waiting';
create index queue_by_ordering_key on hookspin.queue (subscription_id, ordering_key, (cycle_attempts = 0), position)
    where ordering_key is not null;

-- Finished deliveries. A replay moves a row back to the queue.
create table hookspin.finished (
    id uuid not null,
    event_id uuid not null,
    subscription_id uuid not null,
    finished_at timestamptz not null,
    ending hookspin.ending not null,
    attempt_count integer not null,
    replay_count integer not null,
    workspace_id text collate "C" not null,
    primary key (workspace_id, id)
);
create index finished_by_subscription on hookspin.finished (subscription_id, id) where subscription_id is not null;
create index finished_undelivered on hookspin.finished (workspace_id, ending, id) where ending <> 'delivered';

-- Closed attempts. One that is under way is its delivery's lease in the queue.
create table hookspin.attempts (
    delivery_id uuid not null,
    started_at timestamptz not null,
    number integer not null,
    -- The delivery's replay count at the time.
    cycle integer not null,
    category hookspin.category not null,
    duration_ms integer,
    status smallint,
    -- The start of a failed response, where the subscription asked for it.
    response text,
    primary key (delivery_id, number)
);

create table hookspin.replays (
    delivery_id uuid not null,
    number integer not null,
    requested_at timestamptz not null,
    requested_by text not null,
    primary key (delivery_id, number)
);

-- Recent runs. Once one has ended, its counts move to activity and totals.
create table hookspin.runs (
    id uuid primary key,
    started_at timestamptz not null,
    seen_at timestamptz not null,
    -- The run will look for work of every contract at least once after this time.
    claiming_until timestamptz not null,
    ended_at timestamptz,
    swept_at timestamptz,
    -- When it last had more work than slots.
    saturated_at timestamptz,
    -- Its place in the round of workspaces and subscriptions.
    turn jsonb not null,
    claimed bigint not null default 0,
    succeeded bigint not null default 0,
    -- Attempts that did not succeed, whether or not they will be retried.
    failed bigint not null default 0,
    duration_ms bigint not null default 0
) with (fillfactor = 20);

-- Attempts by the minute in which their run started. Minutes with none have no row.
create table hookspin.activity (
    minute timestamptz primary key,
    succeeded bigint not null,
    failed bigint not null,
    duration_ms bigint not null
);

create table hookspin.totals (
    only_row boolean primary key default true constraint totals_has_one_row check (only_row),
    succeeded bigint not null default 0,
    failed bigint not null default 0,
    duration_ms bigint not null default 0
);
insert into hookspin.totals default values;

-- What the worker functions pass among themselves. A `place` is a queue row's address, which
-- stays good for as long as the row or its lane is locked.

-- A subscription that a claim has met, and whether it got the lane.
create type hookspin.owner as (subscription_id uuid, is_locked boolean);

create type hookspin.candidate as (place tid, id uuid, slots smallint, cycle_started_at timestamptz, ordering_key text);

-- The deliveries of one subscription that a claim is about to lease.
create type hookspin.pick as (
    subscription_id uuid, places tid[], wait_seconds integer[], jitter double precision, rate_seconds integer,
    resume_id uuid, rewound_at timestamptz
);

-- The same once leased, with all that sending them takes. Spin reads no uuid arrays.
create type hookspin.claim as (
    workspace_id text, subscription_id text, contract text, url text, budget_ms integer,
    sealed_secrets text[], sealed_headers text, capture_responses boolean,
    lease text, delivery_ids text[], event_ids text[], bodies text[], slots integer[]
);

-- An attempt that is being closed.
create type hookspin.closing as (
    place tid, delivery_id uuid, subscription_id uuid, started_at timestamptz, number integer, cycle integer,
    category hookspin.category, status smallint, duration_ms integer, retry_after_seconds bigint, response text
);
