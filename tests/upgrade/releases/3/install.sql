begin;
-- Concurrent migrators take turns.
do $$ begin perform pg_advisory_xact_lock(hashtext('hookspin.migrate')); end $$;

set local client_min_messages = warning;
-- Function files load by name, so a body may mention a function that comes later.
set local check_function_bodies = off;

do $$
begin
    if current_setting('server_version_num')::integer < 150000 then
        raise exception 'Hookspin needs PostgreSQL 15 or later';
    end if;
    if current_setting('server_encoding') <> 'UTF8' then
        raise exception 'Hookspin needs a UTF8 database, and this one is %', current_setting('server_encoding');
    end if;
    if to_regnamespace('hookspin') is null then
        create schema hookspin;
    end if;
end $$;

do $$
declare
    role_name text;
begin
    foreach role_name in array
        array['hookspin_publisher', 'hookspin_authority', 'hookspin_worker', 'hookspin_reader']
    loop
        continue when to_regrole(role_name) is not null;
        begin
            execute format('create role %I nologin', role_name);
        exception
            -- Roles belong to the cluster, so another database's migration may get there first.
            when duplicate_object or unique_violation then null;
            when insufficient_privilege then
                raise exception 'role % is missing: create it, or migrate as a role with CREATEROLE', role_name;
        end;
    end loop;
end $$;

grant usage on schema hookspin to hookspin_publisher, hookspin_authority, hookspin_worker, hookspin_reader;

create table if not exists hookspin.migrations (
    version integer primary key,
    applied_at timestamptz not null default now()
);

do $$
declare
    installed constant integer := (select max(version) from hookspin.migrations);
begin
    if installed > 3 then
        raise object_not_in_prerequisite_state using message = format(
            'the ledger is at version %s and this release knows only version 3: use a newer hookspin', installed);
    end if;
end $$;

do $migration$ begin if not exists (select from hookspin.migrations where version = 1) then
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

insert into hookspin.migrations (version) values (1); end if; end $migration$;

do $migration$ begin if not exists (select from hookspin.migrations where version = 2) then
-- The application's facts about people and agents, which it states through the functions in
-- authority.sql. A row is a fact that holds now, and revoking deletes it. There are no foreign
-- keys, so that the application's triggers may state the facts in any order.

create table hookspin.members (
    workspace_id text collate "C" not null,
    user_id uuid not null,
    role text not null constraint member_role_is_known check (role in ('owner', 'admin', 'member', 'guest')),
    primary key (workspace_id, user_id)
);

-- The OAuth clients that agents may connect through.
create table hookspin.clients (
    id text collate "C" primary key
);

-- A user's consent that a client acts for them.
create table hookspin.consents (
    user_id uuid not null,
    client_id text collate "C" not null,
    primary key (user_id, client_id)
);

-- An agent's active link to a workspace, which a user made through a client.
create table hookspin.connections (
    workspace_id text collate "C" not null,
    id uuid not null,
    user_id uuid not null,
    client_id text collate "C" not null,
    primary key (workspace_id, id)
);
create index connections_by_user on hookspin.connections (user_id);
create index connections_by_client on hookspin.connections (client_id);

-- A connection's write grant, which names the executor that the connection acts as.
create table hookspin.grants (
    workspace_id text collate "C" not null,
    connection_id uuid not null,
    agent_id uuid not null,
    primary key (workspace_id, connection_id)
);

insert into hookspin.migrations (version) values (2); end if; end $migration$;

do $migration$ begin if not exists (select from hookspin.migrations where version = 3) then
-- How long history is kept, and where pruning has got to in its walk over the events.
create table hookspin.retention (
    only_row boolean primary key default true constraint retention_has_one_row check (only_row),
    -- Null keeps everything.
    days integer constraint retention_within_bounds check (days between 1 and 36500),
    after_workspace_id text collate "C" not null default '',
    after_event_id uuid not null default '00000000-0000-0000-0000-000000000000',
    next_walk_at timestamptz not null default '-infinity'
) with (fillfactor = 20);
insert into hookspin.retention default values;

create type hookspin.event_key as (workspace_id text collate "C", id uuid);

-- The event-type filters that a subscription used to have, so that recovery can tell an event that
-- it missed from one that it had not asked for.
create table hookspin.former_filters (
    subscription_id uuid not null references hookspin.subscriptions on delete cascade,
    replaced_at timestamptz not null,
    event_patterns text[]
);
create index former_filters_by_subscription on hookspin.former_filters (subscription_id, replaced_at);

insert into hookspin.migrations (version) values (3); end if; end $migration$;

-- What a workspace's human admins may do with its hermes subscriptions. These functions believe
-- request.jwt.claims, so no role may call them directly. There are two ways in, each behind a
-- verified token: the wrappers in expose.sql, and call_as_user below.

-- Returns the caller's user id.
create or replace function hookspin.require_human_admin(workspace_id text) returns uuid
language plpgsql as $$
declare
    -- The setting reads as empty after a transaction that set it has ended.
    claims constant jsonb := nullif(current_setting('request.jwt.claims', true), '')::jsonb;
    user_id constant uuid := hookspin.uuid_or_null(claims ->> 'sub');
begin
    if (claims ->> 'role' = 'authenticated' and claims ->> 'sub' <> '') is not true then
        perform hookspin.refuse('PT401', 'this function needs a signed-in user');
    end if;
    if claims ->> 'client_id' is not null then
        perform hookspin.refuse('PT403', 'an agent cannot manage webhooks: a human owner or admin must');
    end if;
    perform hookspin.require_argument('p_workspace_id', workspace_id);
    if not hookspin.is_workspace_admin(workspace_id, user_id) then
        perform hookspin.refuse('PT403', 'only an owner or admin of this workspace can manage its webhooks');
    end if;
    return user_id;
end $$;

create or replace function hookspin.require_agent_subscription(workspace_id text, subscription_id uuid) returns void
language plpgsql as $$
begin
    perform hookspin.require_argument('p_subscription_id', subscription_id);
    if (
        select owned.workspace_id = require_agent_subscription.workspace_id and owned.contract = 'hermes' and owned.state <> 'deleted'
        from hookspin.subscriptions as owned where owned.id = subscription_id
    ) is not true then
        perform hookspin.refuse('PT404', 'there is no such subscription in this workspace');
    end if;
end $$;

create or replace function hookspin.list_webhook_subscriptions(p_workspace_id text) returns json
language plpgsql as $$
begin
    perform hookspin.require_human_admin(p_workspace_id);
    return to_json(array(
        select json_build_object(
            'id', id, 'connectionId', connection_id, 'agentId', agent_id, 'targetUrl', url,
            'eventTypes', coalesce(event_types, hookspin.task_event_types()), 'filterExecutor', filter_executor,
            'enabled', state <> 'disabled', 'active', hookspin.stop_reason(subscriptions) is null,
            'createdAt', hookspin.utc_text(created_at)
        )
        from hookspin.subscriptions
        where workspace_id = p_workspace_id and contract = 'hermes' and state <> 'deleted'
        order by created_at desc, id desc
    ));
end $$;

create or replace function hookspin.configure_webhook_subscription(
    p_workspace_id text, p_subscription_id uuid, p_enabled boolean, p_event_types text[], p_filter_executor boolean
) returns void
language plpgsql as $$
begin
    perform hookspin.require_human_admin(p_workspace_id);
    perform hookspin.require_agent_subscription(p_workspace_id, p_subscription_id);
    perform hookspin.require_argument('p_enabled', p_enabled);
    if (cardinality(p_event_types) > 0 and p_event_types <@ hookspin.task_event_types()) is not true then
        perform hookspin.refuse('PT422', 'p_event_types must hold one or more of ' || array_to_string(hookspin.task_event_types(), ', '));
    end if;
    -- A pause is the application's, and enabling does not lift it.
    if p_enabled = ((hookspin.lock_subscription(p_workspace_id, p_subscription_id)).state = 'disabled') then
        perform hookspin.set_subscription_state(
            p_workspace_id, p_subscription_id, 'api', case when p_enabled then 'active'::hookspin.subscription_state else 'disabled' end
        );
    end if;
    update hookspin.subscriptions set
        event_types = array(select known from unnest(hookspin.task_event_types()) as known where known = any (p_event_types)),
        filter_executor = coalesce(p_filter_executor, true),
        updated_at = hookspin.clock()
    where id = p_subscription_id;
end $$;

create or replace function hookspin.list_webhook_deliveries(
    p_workspace_id text, p_subscription_id uuid, p_before timestamptz, p_limit integer, p_before_id uuid
) returns json
language plpgsql as $$
declare
    -- Ids sort by creation time, so a time and an id together are one bound on the id.
    cursor constant uuid := case
        when p_before is null then p_before_id
        when p_before_id is null then hookspin.first_id_at(p_before)
        else greatest(hookspin.first_id_at(p_before), least(p_before_id, hookspin.first_id_at(p_before + interval '1 microsecond')))
    end;
begin
    perform hookspin.require_human_admin(p_workspace_id);
    perform hookspin.require_agent_subscription(p_workspace_id, p_subscription_id);
    if p_limit not between 1 and 100 then
        perform hookspin.refuse('PT422', 'p_limit must be from 1 to 100');
    end if;
    return hookspin.list_deliveries('api', p_workspace_id, coalesce(p_limit, 50), cursor, subscription_id => p_subscription_id) -> 'data';
end $$;

create or replace function hookspin.retry_webhook_delivery(p_workspace_id text, p_delivery_id uuid) returns void
language plpgsql as $$
declare
    user_id constant uuid := hookspin.require_human_admin(p_workspace_id);
    subscription hookspin.subscriptions;
begin
    perform hookspin.require_argument('p_delivery_id', p_delivery_id);
    subscription := hookspin.lock_delivery('api', p_workspace_id, p_delivery_id);
    if subscription.contract <> 'hermes' then
        perform hookspin.refuse('PT404', 'there is no such delivery in this workspace');
    end if;
    perform hookspin.replay(subscription, p_delivery_id, 'user:' || user_id);
end $$;

-- Does for the component what PostgREST does: sets a verified token's claims for this transaction,
-- and calls a function with arguments from a JSON object. Null stands for no result.
create or replace function hookspin.call_as_user(claims json, name text, arguments json) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    given record;
begin
    perform set_config('request.jwt.claims', coalesce(claims::text, ''), true);
    select * into given from json_to_record(arguments) as known (
        p_workspace_id text, p_subscription_id uuid, p_delivery_id uuid, p_enabled boolean, p_event_types text[],
        p_filter_executor boolean, p_before timestamptz, p_limit integer, p_before_id uuid
    );
    case name
        when 'list_webhook_subscriptions' then
            return hookspin.list_webhook_subscriptions(given.p_workspace_id);
        when 'configure_webhook_subscription' then
            perform hookspin.configure_webhook_subscription(
                given.p_workspace_id, given.p_subscription_id, given.p_enabled, given.p_event_types, given.p_filter_executor
            );
        when 'list_webhook_deliveries' then
            return hookspin.list_webhook_deliveries(
                given.p_workspace_id, given.p_subscription_id, given.p_before, given.p_limit, given.p_before_id
            );
        when 'retry_webhook_delivery' then
            perform hookspin.retry_webhook_delivery(given.p_workspace_id, given.p_delivery_id);
        else
            perform hookspin.refuse('PT404', 'there is no such function');
    end case;
    return null;
end $$;
grant execute on function hookspin.call_as_user to hookspin_worker;

-- A share that was earned a while ago says little about the endpoint now.
create or replace function hookspin.current_share(lane hookspin.lanes, at timestamptz) returns integer
language sql stable as $$
    select case when lane.answered_at > at - interval '1 minute' then lane.share else least(lane.share, 4) end
$$;

-- How many attempts a subscription may start now, under every limit and pause. When only time can
-- change an answer of none, opens_at says when.
create or replace function hookspin.allowance(
    subscription hookspin.subscriptions, contract hookspin.contracts, lane hookspin.lanes, at timestamptz,
    out attempts integer, out opens_at timestamptz
)
language plpgsql stable as $$
declare
    rate_count constant integer := coalesce(subscription.rate_count, contract.default_rate_count);
    rate_period interval;
    used bigint;
    oldest timestamptz;
begin
    attempts := least(
        hookspin.current_share(lane, at), coalesce(subscription.max_in_flight, 256), contract.max_in_flight
    ) - lane.in_flight;

    if subscription.state = 'paused' then
        opens_at := 'infinity';
    elsif lane.probe_at > at then
        opens_at := lane.probe_at;
    elsif lane.probe_at is not null then
        attempts := least(attempts, 1);
    end if;

    if rate_count is not null then
        rate_period := make_interval(secs => coalesce(subscription.rate_seconds, contract.default_rate_seconds));
        select coalesce(sum(recent.count), 0), min(recent.claimed_at) into used, oldest
        from unnest(lane.claimed_at, lane.claimed_counts) as recent (claimed_at, count)
        where recent.claimed_at > at - rate_period;
        attempts := least(attempts, rate_count - used);
        if used >= rate_count then
            opens_at := greatest(opens_at, oldest + rate_period);
        end if;
    end if;

    if attempts < 0 or opens_at is not null then
        attempts := 0;
    end if;
end $$;

-- Adds a claim to a lane's log for its rate limit. Claims close in time merge into the latest of
-- them, which keeps the log short and errs towards waiting.
create or replace function hookspin.log_claim(subscription_id uuid, attempts integer, rate_seconds integer, at timestamptz)
returns void
language plpgsql as $$
begin
    update hookspin.lanes set (claimed_at, claimed_counts) = (
        select array_agg(merged.claimed_at order by merged.claimed_at), array_agg(merged.count order by merged.claimed_at)
        from (
            select max(recent.claimed_at) as claimed_at, sum(recent.count)::integer as count
            from unnest(lanes.claimed_at || at, lanes.claimed_counts || attempts) as recent (claimed_at, count)
            where recent.claimed_at > at - make_interval(secs => rate_seconds)
            group by floor(extract(epoch from recent.claimed_at) * 30 / rate_seconds)
        ) as merged
    )
    where lanes.subscription_id = log_claim.subscription_id;
end $$;

-- The application states who may do what, inside its own transactions. These functions lock no
-- lane, so they cannot hold up a worker: they only ask that the next claim look again.
-- As in publish, a workspace id of any type becomes text through concat and never through a cast.

create or replace function hookspin.is_authorised(workspace_id text, connection_id uuid, agent_id uuid)
returns boolean
language plpgsql stable as $$
begin
    return exists (
        select from hookspin.connections
        join hookspin.grants on (grants.workspace_id, grants.connection_id) = (connections.workspace_id, connections.id)
        join hookspin.members on (members.workspace_id, members.user_id) = (connections.workspace_id, connections.user_id)
        join hookspin.consents on (consents.user_id, consents.client_id) = (connections.user_id, connections.client_id)
        join hookspin.clients on clients.id = connections.client_id
        where connections.workspace_id = is_authorised.workspace_id
            and connections.id = is_authorised.connection_id
            and grants.agent_id = is_authorised.agent_id
    );
end $$;

create or replace function hookspin.is_workspace_admin(workspace_id text, user_id uuid) returns boolean
language sql stable as $$
    select exists (
        select from hookspin.members
        where members.workspace_id = is_workspace_admin.workspace_id
            and members.user_id = is_workspace_admin.user_id
            and members.role in ('owner', 'admin')
    )
$$;

-- Null would match no row, so a revocation with a null id would seem to work and revoke nothing.
create or replace function hookspin.require_argument(name text, value anyelement) returns void
language sql as $$
    select hookspin.refuse('PT422', name || ' is required') where value is null
$$;

create or replace function hookspin.review_connection(workspace_id text, connection_id uuid) returns void
language plpgsql as $$
begin
    perform hookspin.request_review(subscriptions.id)
    from hookspin.subscriptions
    where subscriptions.workspace_id = review_connection.workspace_id
        and subscriptions.connection_id = review_connection.connection_id
        and subscriptions.state <> 'deleted';
end $$;

create or replace function hookspin.set_member(workspace_id anycompatible, user_id uuid, role text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('user_id', user_id);
    if role is null or role not in ('owner', 'admin', 'member', 'guest') then
        perform hookspin.refuse('PT422', 'role must be owner, admin, member or guest');
    end if;
    insert into hookspin.members (workspace_id, user_id, role)
    values (concat(workspace_id), user_id, role)
    on conflict on constraint members_pkey do update set role = excluded.role;
end $$;

create or replace function hookspin.revoke_member(workspace_id anycompatible, user_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('user_id', user_id);
    delete from hookspin.members
    where members.workspace_id = concat(revoke_member.workspace_id) and members.user_id = revoke_member.user_id;
    perform hookspin.review_connection(connections.workspace_id, connections.id)
    from hookspin.connections
    where connections.workspace_id = concat(revoke_member.workspace_id) and connections.user_id = revoke_member.user_id;
end $$;

create or replace function hookspin.set_client(client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_argument('client_id', client_id);
    insert into hookspin.clients (id) values (client_id) on conflict do nothing;
end $$;

create or replace function hookspin.revoke_client(client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_argument('client_id', client_id);
    delete from hookspin.clients where clients.id = client_id;
    perform hookspin.review_connection(connections.workspace_id, connections.id)
    from hookspin.connections where connections.client_id = revoke_client.client_id;
end $$;

create or replace function hookspin.set_consent(user_id uuid, client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_argument('user_id', user_id);
    perform hookspin.require_argument('client_id', client_id);
    insert into hookspin.consents (user_id, client_id) values (user_id, client_id) on conflict do nothing;
end $$;

create or replace function hookspin.revoke_consent(user_id uuid, client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_argument('user_id', user_id);
    perform hookspin.require_argument('client_id', client_id);
    delete from hookspin.consents
    where consents.user_id = revoke_consent.user_id and consents.client_id = revoke_consent.client_id;
    perform hookspin.review_connection(connections.workspace_id, connections.id)
    from hookspin.connections
    where connections.user_id = revoke_consent.user_id and connections.client_id = revoke_consent.client_id;
end $$;

create or replace function hookspin.set_connection(
    workspace_id anycompatible, connection_id uuid, user_id uuid, client_id text
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    perform hookspin.require_argument('user_id', user_id);
    perform hookspin.require_argument('client_id', client_id);
    insert into hookspin.connections (workspace_id, id, user_id, client_id)
    values (concat(workspace_id), connection_id, user_id, client_id)
    on conflict on constraint connections_pkey do update set user_id = excluded.user_id, client_id = excluded.client_id;
    -- Its new user or client may lack what the old one had.
    perform hookspin.review_connection(concat(workspace_id), connection_id);
end $$;

create or replace function hookspin.revoke_connection(workspace_id anycompatible, connection_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    delete from hookspin.connections
    where connections.workspace_id = concat(revoke_connection.workspace_id) and connections.id = connection_id;
    perform hookspin.review_connection(concat(workspace_id), connection_id);
end $$;

create or replace function hookspin.set_grant(workspace_id anycompatible, connection_id uuid, agent_id uuid)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    perform hookspin.require_argument('agent_id', agent_id);
    insert into hookspin.grants (workspace_id, connection_id, agent_id)
    values (concat(workspace_id), connection_id, agent_id)
    on conflict on constraint grants_pkey do update set agent_id = excluded.agent_id;
    -- Naming another executor revokes the subscription that was bound to the old one.
    perform hookspin.review_connection(concat(workspace_id), connection_id);
end $$;

create or replace function hookspin.revoke_grant(workspace_id anycompatible, connection_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    delete from hookspin.grants
    where grants.workspace_id = concat(revoke_grant.workspace_id) and grants.connection_id = revoke_grant.connection_id;
    perform hookspin.review_connection(concat(workspace_id), connection_id);
end $$;

grant execute on function
    hookspin.set_member, hookspin.revoke_member,
    hookspin.set_client, hookspin.revoke_client,
    hookspin.set_consent, hookspin.revoke_consent,
    hookspin.set_connection, hookspin.revoke_connection,
    hookspin.set_grant, hookspin.revoke_grant
to hookspin_authority;

-- Waits until a claim may find something, for about patience_ms at most. Publishers signal nothing,
-- and looking from here costs a small part of what a call from the component does. Returns whether
-- work came during the wait.
create or replace function hookspin.await_work(idle_ms integer, patience_ms integer) returns boolean
language plpgsql as $$
declare
    waited_ms integer := 0;
    look_ms integer;
    pause_ms integer;
    at timestamptz;
begin
    loop
        at := hookspin.clock();
        exit when (select true from hookspin.queue where stage = 'ready' order by workspace_id desc, subscription_id desc limit 1)
            or (select due_at from hookspin.queue where stage = 'waiting' order by due_at limit 1) <= at
            or (select due_at from hookspin.reviews order by due_at limit 1) <= at;
        if waited_ms >= patience_ms then
            return false;
        end if;
        -- Often after recent work; seldom when idle, or when dead rows make each look slow.
        look_ms := floor(least(greatest(date_part('epoch', hookspin.clock() - at), 0), 1) * 1000);
        pause_ms := least(greatest(1, least((idle_ms + waited_ms) / 32, 200), 4 * look_ms), patience_ms - waited_ms);
        perform pg_sleep(pause_ms / 1000::double precision);
        waited_ms := waited_ms + look_ms + pause_ms;
    end loop;
    return waited_ms > 0;
end $$;

-- Claiming takes turns: workspaces one after another, and within each its subscriptions. A run
-- remembers where it stopped. The order is descending, so that a scan meets a subscription's newest
-- entries first: its oldest may be dead ones that an old snapshot keeps in the index.

-- The first subscription with ready work after a place in that order. Those whose whole share is
-- in flight are passed over here, because every claim meets them for as long as they hang.
create or replace function hookspin.next_ready(inout workspace_id text, inout subscription_id uuid)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    is_full boolean;
begin
    loop
        select queue.workspace_id, queue.subscription_id, (
            select lanes.in_flight >= lanes.share from hookspin.lanes where lanes.subscription_id = queue.subscription_id
        )
        into workspace_id, subscription_id, is_full
        from hookspin.queue
        where queue.stage = 'ready' and (queue.workspace_id, queue.subscription_id) < (workspace_id, subscription_id)
        order by queue.workspace_id desc, queue.subscription_id desc
        limit 1;
        exit when is_full is not true;
    end loop;
end $$;

-- Goes round once, or until the slots are taken. `busy` holds the slots that each workspace has in
-- this run. `more` says that another claim at once may find more; `crowded`, that slots ran short.
create or replace function hookspin.pick_in_turn(
    free_slots integer, busy jsonb,
    inout turn jsonb, out picks hookspin.pick[], out more boolean, out crowded boolean
)
language plpgsql as $$
declare
    -- No workspace id, being at most 255 bytes, is as great.
    top constant text collate "C" := repeat(chr(1114111), 64);
    last_id constant uuid := hookspin.least_id();
    max_visits constant integer := 512;
    least_turn constant integer := 64;
    began_after constant text collate "C" := coalesce(turn ->> 'workspace', top);
    -- The slots that one workspace gets in its turn: few when many are waiting, more when few are.
    turn_slots integer := coalesce((turn ->> 'slots')::integer, least_turn);
    -- For each workspace whose turn was cut short, the last subscription served.
    bookmarks jsonb := coalesce(turn -> 'bookmarks', '{}');
    workspace text collate "C" := began_after;
    place record := hookspin.next_ready(began_after, last_id);
    resumed record;
    visit record;
    wrapped boolean := false;
    went_round boolean := false;
    turns_ran_out boolean := false;
    visits integer := 0;
    room integer;
    share integer;
    taken integer;
begin
    picks := '{}';
    more := false;
    crowded := free_slots <= 0;
    while free_slots > 0 and visits < max_visits loop
        if place.workspace_id is null and not wrapped and began_after <> top then
            wrapped := true;
            place := hookspin.next_ready(top, last_id);
        end if;
        went_round := place.workspace_id is null or (wrapped and place.workspace_id < began_after);
        exit when went_round;
        workspace := place.workspace_id;

        -- A workspace may hold three times the slots that it leaves free, so there is always room
        -- for a newcomer.
        taken := coalesce((busy ->> workspace)::integer, 0);
        room := greatest((3 * free_slots - taken) / 4, (taken = 0)::integer);
        share := least(turn_slots, room);
        if share > 0 and bookmarks ? workspace then
            resumed := hookspin.next_ready(workspace, (bookmarks ->> workspace)::uuid);
            if resumed.workspace_id = workspace then
                more := more or resumed.subscription_id <> place.subscription_id;
                place := resumed;
            end if;
            bookmarks := bookmarks - workspace;
        end if;

        while share > 0 and place.workspace_id = workspace loop
            visit := hookspin.pick_from(workspace, place.subscription_id, share);
            visits := visits + 1;
            more := more or visit.more;
            picks := picks || visit.picks;
            share := share - visit.taken;
            free_slots := free_slots - visit.taken;
            place := hookspin.next_ready(workspace, visit.last_id);
            if (share <= 0 or visits >= max_visits) and place.workspace_id = workspace then
                bookmarks := bookmarks || jsonb_build_object(workspace, visit.last_id);
                exit;
            end if;
        end loop;

        if share <= 0 then
            crowded := crowded or room <= turn_slots;
            turns_ran_out := turns_ran_out or room > turn_slots;
        end if;
        if place.workspace_id = workspace then
            place := hookspin.next_ready(workspace, last_id);
        end if;
    end loop;

    more := more or turns_ran_out;
    if went_round and turns_ran_out then
        turn_slots := turn_slots * 2;
    elsif not went_round then
        turn_slots := greatest(turn_slots / 2, least_turn);
    end if;
    -- A bookmark is only a hint, and one whose workspace has gone quiet would otherwise stay for ever.
    if (went_round and visits = 0 and not crowded) or pg_column_size(bookmarks) > 65536 then
        bookmarks := '{}';
    end if;
    turn := jsonb_build_object('workspace', workspace, 'slots', turn_slots, 'bookmarks', bookmarks);
end $$;

-- The only clock. Unlike now(), it moves while a transaction waits for a lock.
create or replace function hookspin.clock() returns timestamptz
language sql volatile as $$
    select pg_catalog.clock_timestamp()
$$;

create or replace function hookspin.lease_duration() returns interval
language sql immutable as $$
    select interval '60 seconds'
$$;

-- What closed attempts say about their endpoints: each one's share of slots, its breaker, and
-- whether to give up on it. Our own faults say nothing about an endpoint.
create or replace function hookspin.learn_from(closings hookspin.closing[], at timestamptz) returns void
language plpgsql as $$
declare
    troubled record;
begin
    for troubled in
        with batch as (
            select subscription_id, count(*) as closed, count(status) as answered,
                bool_or(category = 'success') as succeeded, bool_or(category = 'timeout') as timed_out,
                array_agg(closing) filter (where category not in ('success', 'missing_configuration', 'interrupted')) as failed,
                max(started_at) filter (where category = 'http_error' and status = 410) as gone_at
            from unnest(closings) as closing
            group by subscription_id
        ), updated as (
            update hookspin.lanes set
                in_flight = in_flight - batch.closed,
                -- A share grows only as far as it is used, so a trickle does not earn a flood.
                share = case
                    when batch.timed_out then greatest(hookspin.current_share(lanes, at) / 2, 1)
                    else greatest(
                        hookspin.current_share(lanes, at),
                        least(hookspin.current_share(lanes, at) + batch.answered, greatest(2 * in_flight, 4))
                    )
                end,
                answered_at = case when batch.answered > 0 then at else answered_at end,
                failures = case when batch.succeeded then 0 else failures + coalesce(cardinality(batch.failed), 0) end,
                failing_since = case
                    when batch.succeeded then null
                    when batch.failed is null then failing_since
                    -- After a week with no attempt, old failures are no evidence of an outage.
                    when failed_at > at - interval '168 hours' then coalesce(failing_since, at)
                    else at
                end,
                failed_at = case when batch.failed is null then failed_at else at end,
                last_category = coalesce((batch.failed[1]).category, last_category),
                last_status = case when batch.failed is null then last_status else (batch.failed[1]).status end
            from batch
            -- An equality would let the planner walk all lanes and look each up among ours.
            where lanes.subscription_id between batch.subscription_id and batch.subscription_id
            returning lanes as lane, batch.failed is not null as failed, batch.gone_at
        )
        select * from updated where failed or (lane).probe_at is not null
    loop
        perform hookspin.tend_troubled(troubled.lane, troubled.failed, troubled.gone_at, at);
    end loop;
end $$;

create or replace function hookspin.tend_troubled(lane hookspin.lanes, failed boolean, gone_at timestamptz, at timestamptz)
returns void
language plpgsql as $$
declare
    subscription hookspin.subscriptions;
    next_probe_at timestamptz;
    reason text;
begin
    select * into subscription from hookspin.subscriptions where id = lane.subscription_id;
    if not (select self_service from hookspin.contracts where name = subscription.contract) then
        return;
    end if;

    -- Waiting as long as the outage has lasted doubles the wait each time.
    if lane.failures >= 20 then
        next_probe_at := at + least(greatest(at - lane.failing_since, interval '5 seconds'), interval '5 minutes');
    end if;
    if next_probe_at is distinct from lane.probe_at then
        update hookspin.lanes set probe_at = next_probe_at where subscription_id = lane.subscription_id;
        perform hookspin.request_review(lane.subscription_id);
    end if;

    reason := case
        -- An attempt from before the last change may have gone to another URL.
        when gone_at >= subscription.updated_at then 'gone'
        when failed and lane.failing_since <= at - interval '120 hours' then 'failing'
    end;
    if reason is not null and subscription.state in ('active', 'paused') then
        update hookspin.subscriptions set state = 'disabled', disabled_reason = reason, disabled_at = at, updated_at = at
        where id = subscription.id;
        perform hookspin.announce(subscription.workspace_id, 'subscription.disabled', json_build_object(
            'workspaceId', subscription.workspace_id, 'subscriptionId', subscription.id, 'reason', reason
        ));
    end if;
end $$;

-- What the automcp and hermes envelopes share. Their bodies are built from typed fields, so no
-- free text can reach a receiver.

create or replace function hookspin.uuid_or_null(candidate text) returns uuid
language sql immutable as $$
    select substring(candidate collate "C", '(?i)^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid
$$;

create or replace function hookspin.envelope_workspace(workspace_id text) returns uuid
language plpgsql as $$
declare
    id constant uuid := hookspin.uuid_or_null(workspace_id);
begin
    if id is null then
        perform hookspin.refuse('PT422', 'run events and task events need a workspace id that is a UUID');
    end if;
    return id;
end $$;

-- `generated_keys` names the body's keys that hold the event's own id and time. A repeat under an
-- idempotency key must agree with the first event in all the others.
create or replace function hookspin.store_envelope(
    workspace_id text, contract text, event_id uuid, event_type text, body text, generated_keys text[],
    idempotency_key text, recipients uuid[] default null
) returns uuid
language plpgsql as $$
#variable_conflict use_variable
declare
    stored_id uuid;
begin
    perform hookspin.checked_body(workspace_id, event_type, body, idempotency_key, null);
    stored_id := hookspin.store_event(workspace_id, contract, event_id, event_type, body, idempotency_key, null, recipients);
    if stored_id <> event_id and body::jsonb - generated_keys <> (
        select events.body::jsonb - generated_keys from hookspin.events
        where events.workspace_id = workspace_id and events.id = stored_id
    ) then
        perform hookspin.refuse('PT409', 'this idempotency key was already used for a different event');
    end if;
    return stored_id;
end $$;

-- Erasing a workspace. Subscriptions stop first and go last, so that nothing new is queued and
-- whatever a worker still holds has its subscription.

-- Leased deliveries go too: a result that finds no lease changes nothing.
create or replace function hookspin.erase_queue(workspace_id text) returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    delivery_ids uuid[];
begin
    with gone as (
        delete from hookspin.queue where queue.ctid = any (array(
            select queue.ctid from hookspin.queue where queue.workspace_id = workspace_id
            order by queue.id limit hookspin.batch_size() for update skip locked
        ))
        returning queue.id
    )
    select array(select id from gone) into delivery_ids;
    perform hookspin.forget_attempts(delivery_ids);
    return cardinality(delivery_ids);
end $$;

create or replace function hookspin.erase_authority(workspace_id text) returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    erased integer;
begin
    with members as (
        delete from hookspin.members where members.ctid = any (array(
            select members.ctid from hookspin.members where members.workspace_id = workspace_id
            limit hookspin.batch_size() for update skip locked
        )) returning 1
    ), connections as (
        delete from hookspin.connections where connections.ctid = any (array(
            select connections.ctid from hookspin.connections where connections.workspace_id = workspace_id
            limit hookspin.batch_size() for update skip locked
        )) returning 1
    ), grants as (
        delete from hookspin.grants where grants.ctid = any (array(
            select grants.ctid from hookspin.grants where grants.workspace_id = workspace_id
            limit hookspin.batch_size() for update skip locked
        )) returning 1
    )
    select count(*) into erased from (table members union all table connections union all table grants) as gone;
    return erased;
end $$;

create or replace function hookspin.has_history(workspace_id text) returns boolean
language sql stable as $$
    select hookspin.newest_events(workspace_id, null, hookspin.first_id_at('infinity'), 1) <> '{}'
        or (hookspin.scan_by_state(workspace_id, 'pending', hookspin.first_id_at('infinity'), 1)).ids <> '{}'
$$;

-- One batch. `erased` counts subscriptions, events, unfinished deliveries and authority facts.
create or replace function hookspin.erase_workspace(workspace_id text) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s'
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
#variable_conflict use_variable
declare
    live constant uuid[] := array(
        select id from hookspin.subscriptions where subscriptions.workspace_id = workspace_id and state <> 'deleted'
        limit hookspin.batch_size()
    );
    locked constant uuid[] := hookspin.lock_free_lanes(live);
    erased integer;
begin
    perform hookspin.check_workspace_id(workspace_id);
    update hookspin.subscriptions set state = 'deleted', disabled_reason = null, updated_at = hookspin.clock()
    where id = any (locked);
    if cardinality(locked) < cardinality(live) or cardinality(live) = hookspin.batch_size() then
        return json_build_object('erased', 0, 'done', false);
    end if;

    erased := hookspin.erase_queue(workspace_id);
    if erased < hookspin.batch_size() then
        erased := erased + (hookspin.forget_events(array(
            select (workspace_id, event.id)::hookspin.event_key
            from unnest(hookspin.newest_events(workspace_id, null, hookspin.first_id_at('infinity'), hookspin.batch_size())) as event (id)
        ), 'infinity')).forgotten;
    end if;
    if hookspin.has_history(workspace_id) then
        return json_build_object('erased', erased, 'done', false);
    end if;

    erased := erased + hookspin.erase_authority(workspace_id) + hookspin.forget_subscriptions(array(
        select id from hookspin.subscriptions where subscriptions.workspace_id = workspace_id and state = 'deleted'
        limit hookspin.batch_size()
    ));
    -- A run's place in the round is only a hint, and it names workspaces.
    update hookspin.runs set turn = '{}' where id = any (array(
        select id from hookspin.runs where turn ->> 'workspace' = workspace_id or turn -> 'bookmarks' ? workspace_id
        for update skip locked
    ));
    return json_build_object('erased', erased, 'done', not exists (
        select from hookspin.subscriptions where subscriptions.workspace_id = workspace_id and state = 'deleted'
        union all select from hookspin.members where members.workspace_id = workspace_id
        union all select from hookspin.connections where connections.workspace_id = workspace_id
        union all select from hookspin.grants where grants.workspace_id = workspace_id
    ));
end $$;
grant execute on function hookspin.erase_workspace(text) to hookspin_worker;

-- The code is `PT` and an HTTP status. The component and PostgREST both answer with that status.
create or replace function hookspin.refuse(code text, message text) returns void
language plpgsql as $$
begin
    raise exception using errcode = code, message = message;
end $$;

-- The run loop's one statement: records results, then claims for the free slots.
--
-- It returns a row for each subscription claimed from, and a last row with no subscription whose
-- `more` says whether another exchange at once may find more. Spin never answers a query that has
-- no rows. When free_slots is null it only records, and so works for a worker that may no longer
-- claim. With no results it first waits for work, for up to patience_ms.
--
-- The planner settings leave only index lookups, because the queue's statistics are usually those
-- of an empty table.
create or replace function hookspin.exchange(
    run_id uuid, schema_version integer, key_ids text[], results json,
    free_slots integer, busy jsonb, idle_ms integer default 0, patience_ms integer default 0
) returns table (claim hookspin.claim, more boolean)
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '5s'
set plan_cache_mode = force_generic_plan set jit = off
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set enable_incremental_sort = off
set enable_hashjoin = off set enable_mergejoin = off set enable_material = off set enable_memoize = off
as $$
declare
    run hookspin.runs;
    closings hookspin.closing[] := array[]::hookspin.closing[];
    picks hookspin.pick[] := array[]::hookspin.pick[];
    round record;
    at timestamptz;
    changed boolean := false;
begin
    more := false;
    if results::text <> '[]' then
        closings := hookspin.record_results(results);
    elsif patience_ms > 0 then
        -- The run may have died meanwhile, and a claim for it would spend an attempt. It must ask again.
        more := hookspin.await_work(idle_ms, patience_ms);
        if more then
            return next;
            return;
        end if;
    end if;

    at := hookspin.clock();
    select * into run from hookspin.runs where id = run_id;
    if free_slots is not null then
        perform hookspin.require_fit_worker(schema_version, key_ids);
        if (at between run.swept_at and run.swept_at + interval '1 second') is not true then
            closings := closings || hookspin.recover_expired_leases();
            perform hookspin.destroy_expired_secrets();
            run.swept_at := at;
            changed := true;
        end if;
        more := hookspin.wake_due_retries();
        more := hookspin.do_due_reviews() or more;

        round := hookspin.pick_in_turn(free_slots, busy, coalesce(run.turn, '{}'));
        picks := round.picks;
        more := more or round.more;
        changed := changed or round.turn is distinct from run.turn;
        run.turn := round.turn;
        if round.crowded then
            run.saturated_at := at;
        end if;
        if cardinality(picks) > 0 then
            return query select leased, false from hookspin.lease(picks) as leased;
        end if;
    end if;

    if run_id is not null and (changed or cardinality(picks) + cardinality(closings) > 0) then
        -- A run that was frozen for long has been folded away, and comes back.
        insert into hookspin.runs as saved (
            id, started_at, seen_at, claiming_until, swept_at, saturated_at, turn, claimed, succeeded, failed, duration_ms
        )
        select run_id, at, at, at, run.swept_at, run.saturated_at, coalesce(run.turn, '{}'),
            (select coalesce(sum(cardinality(places)), 0) from unnest(picks)),
            count(*) filter (where category = 'success'), count(*) filter (where category <> 'success'),
            coalesce(sum(duration_ms), 0)
        from unnest(closings)
        on conflict (id) do update set
            seen_at = excluded.seen_at, swept_at = excluded.swept_at, saturated_at = excluded.saturated_at, turn = excluded.turn,
            claimed = saved.claimed + excluded.claimed, succeeded = saved.succeeded + excluded.succeeded,
            failed = saved.failed + excluded.failed, duration_ms = saved.duration_ms + excluded.duration_ms;
    end if;
    return next;
end $$;
grant execute on function hookspin.exchange(uuid, integer, text[], json, integer, jsonb, integer, integer) to hookspin_worker;

-- Moving deliveries out of the queue, and back into it. The caller holds their lanes.

create or replace function hookspin.finish(places tid[], ending hookspin.ending) returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    at constant timestamptz := hookspin.clock();
    moved integer;
    -- Those that something must follow from, which are few.
    notable constant hookspin.queue[] := array(
        select queue from hookspin.queue
        where queue.ctid = any (places) and (queue.ordering_key is not null or ending in ('exhausted', 'expired'))
    );
    delivery hookspin.queue;
begin
    with gone as (
        delete from hookspin.queue where queue.ctid = any (places)
        returning queue.id, queue.event_id, queue.subscription_id, at, ending, queue.attempt_count, queue.replay_count, queue.workspace_id
    )
    insert into hookspin.finished (id, event_id, subscription_id, finished_at, ending, attempt_count, replay_count, workspace_id)
    select * from gone;
    get diagnostics moved := row_count;

    foreach delivery in array notable loop
        if delivery.ordering_key is not null then
            perform hookspin.free_key(delivery.subscription_id, delivery.ordering_key);
        end if;
        if ending in ('exhausted', 'expired') and not delivery.is_test then
            perform hookspin.announce(delivery.workspace_id, 'delivery.exhausted', json_build_object(
                'workspaceId', delivery.workspace_id, 'subscriptionId', delivery.subscription_id,
                'deliveryId', delivery.id, 'eventId', delivery.event_id,
                'attemptCount', delivery.attempt_count, 'reason', ending
            ));
        end if;
    end loop;
    return moved;
end $$;

-- The same by id. A delivery in flight is left for its result to finish.
create or replace function hookspin.finish_deliveries(workspace_id text, delivery_ids uuid[], ending hookspin.ending)
returns integer
language plpgsql as $$
#variable_conflict use_variable
begin
    return hookspin.finish(array(
        select delivery.ctid from unnest(delivery_ids) as wanted (id), lateral (
            select queue.ctid from hookspin.queue
            where queue.workspace_id = workspace_id and queue.id = wanted.id and queue.lease is null
            for update
        ) as delivery
    ), ending);
end $$;

-- Gives each event a new cycle at a subscription: a replay if its delivery has finished, a first
-- delivery if it never had one. Returns how many it queued.
create or replace function hookspin.enqueue(subscription hookspin.subscriptions, event_ids uuid[], requested_by text)
returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    at constant timestamptz := hookspin.clock();
    event record;
    earlier hookspin.finished;
    delivery_id uuid;
    queued integer := 0;
begin
    -- The lock keeps pruning from taking an event whose delivery is on its way back.
    for event in
        select stored.* from (select distinct id from unnest(event_ids) as id) as wanted, lateral (
            select events.id, hookspin.slots_for(events.body) as slots,
                case when subscription.ordered then events.ordering_key end as ordering_key
            from hookspin.events
            where events.workspace_id = subscription.workspace_id and events.id = wanted.id
                and events.contract = subscription.contract
            for key share
        ) as stored
        order by stored.id
    loop
        delivery_id := hookspin.delivery_id(event.id, subscription.id);
        delete from hookspin.finished where finished.workspace_id = subscription.workspace_id and finished.id = delivery_id
        returning * into earlier;
        insert into hookspin.queue (
            id, event_id, subscription_id, due_at, cycle_started_at, attempt_count, slots, replay_count,
            workspace_id, ordering_key, position
        ) values (
            delivery_id, event.id, subscription.id, at, at, coalesce(earlier.attempt_count, 0), event.slots,
            coalesce(earlier.replay_count + 1, 0), subscription.workspace_id, event.ordering_key,
            hookspin.position_under(event.ordering_key)
        )
        on conflict do nothing;
        continue when not found;
        queued := queued + 1;
        if earlier.id is not null then
            insert into hookspin.replays (delivery_id, number, requested_at, requested_by)
            values (delivery_id, earlier.replay_count + 1, at, requested_by);
        end if;
    end loop;
    return queued;
end $$;

-- Deleting history, for pruning and for erasing. None of it waits for a lock: what is locked is left
-- for a later batch.

create or replace function hookspin.forget_attempts(delivery_ids uuid[]) returns void
language plpgsql as $$
begin
    delete from hookspin.attempts where delivery_id = any (delivery_ids);
    delete from hookspin.replays where delivery_id = any (delivery_ids);
end $$;

-- Deletes, each with its deliveries and attempts, those of the events whose deliveries all finished
-- before a time. It stops early at a large fan-out; `handled` is how many keys it got through.
create or replace function hookspin.forget_events(
    keys hookspin.event_key[], finished_before timestamptz, out handled integer, out forgotten integer
)
language plpgsql as $$
declare
    max_deliveries constant integer := 2000;
    places tid[];
    delivery_ids uuid[];
begin
    handled := coalesce((
        select key.place from unnest(keys) with ordinality as key (workspace_id, id, place), lateral (
            select from hookspin.finished
            where finished.workspace_id = key.workspace_id
                and finished.id between hookspin.first_sibling_id(key.id) and hookspin.last_sibling_id(key.id)
            order by finished.id offset 0
        ) as delivery
        order by key.place offset max_deliveries limit 1
    ), cardinality(keys));

    places := array(
        select event.ctid from unnest(keys[:handled]) as key, lateral (
            select events.ctid from hookspin.events
            where events.workspace_id = key.workspace_id and events.id between key.id and key.id
            order by events.id limit 1 for update skip locked
        ) as event
    );
    -- A replay locks its event before it queues anything. This later statement therefore sees every
    -- replay that got there first, and none can follow.
    with gone as (
        delete from hookspin.events
        where events.ctid = any (places) and (
            select delivery.id from hookspin.delivery_info as delivery
            where delivery.workspace_id = events.workspace_id and delivery.event_id = events.id
                and delivery.id between hookspin.first_sibling_id(events.id) and hookspin.last_sibling_id(events.id)
                and coalesce(delivery.finished_at >= finished_before, true)
            order by delivery.id limit 1
        ) is null
        returning events.workspace_id, events.id
    ), deliveries as (
        delete from hookspin.finished where finished.ctid = any (array(
            select delivery.ctid from gone, lateral (
                select finished.ctid from hookspin.finished
                where finished.workspace_id = gone.workspace_id and finished.event_id = gone.id
                    and finished.id between hookspin.first_sibling_id(gone.id) and hookspin.last_sibling_id(gone.id)
                order by finished.id offset 0
            ) as delivery
        ))
        returning finished.id
    )
    select (select count(*) from gone), array(select id from deliveries) into forgotten, delivery_ids;
    perform hookspin.forget_attempts(delivery_ids);
end $$;

create or replace function hookspin.lock_free_lanes(subscription_ids uuid[]) returns uuid[]
language plpgsql as $$
begin
    return array(
        select subscription_id from hookspin.lanes where subscription_id = any (subscription_ids) for update skip locked
    );
end $$;

-- Their secrets, lanes and outages go with them. Returns how many it deleted.
create or replace function hookspin.forget_subscriptions(subscription_ids uuid[]) returns integer
language plpgsql as $$
declare
    locked constant uuid[] := hookspin.lock_free_lanes(subscription_ids);
begin
    delete from hookspin.reviews where ctid = any (array(
        select ctid from hookspin.reviews where subscription_id = any (locked) for update skip locked
    ));
    delete from hookspin.subscriptions where id = any (locked);
    return cardinality(locked);
end $$;

-- RFC 3339 in UTC, whatever the session's time zone is.
create or replace function hookspin.utc_text(at timestamptz) returns text
language sql stable as $$
    select to_char(at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
$$;

-- All of a stored URL that an operator may see, since paths and queries often hold secrets.
create or replace function hookspin.origin_of(url text) returns text
language sql immutable as $$
    select pg_catalog.substring(url, '^[^/]+//[^/?#]+')
$$;

-- Reading deliveries and attempts. `caller` is api, operator or workspace. The functions are stable
-- so that they read one snapshot, in which a delivery is either queued or finished.

create or replace function hookspin.unfinished_state(stage hookspin.stage) returns text
language sql immutable as $$
    select case stage when 'leased' then 'processing' else 'pending' end
$$;

-- The earliest start of a queued delivery's next attempt, or null when no time can be named.
create or replace function hookspin.next_attempt_at(subscription_id uuid, stage hookspin.stage, due_at timestamptz)
returns timestamptz
language plpgsql stable strict security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    return (
        select nullif(greatest(due_at, (hookspin.allowance(subscriptions, contracts, lanes, hookspin.clock())).opens_at), 'infinity')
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
        'data', to_json(items[:page_size]),
        'nextCursor', case when cardinality(items) > page_size then items[page_size] ->> cursor_key else reach::text end
    )
$$;

create or replace function hookspin.delivery_json(delivery record) returns json
language plpgsql stable as $$
begin
    return json_build_object(
        'id', delivery.id, 'eventId', delivery.event_id, 'eventType', delivery.event_type,
        'subscriptionId', delivery.subscription_id, 'state', delivery.state, 'reason', delivery.reason,
        'attemptCount', delivery.attempt_count, 'replayCount', delivery.replay_count,
        'nextAttemptAt', hookspin.utc_text(delivery.next_attempt_at),
        'lastCategory', delivery.last_category, 'lastStatus', delivery.last_status,
        'createdAt', hookspin.utc_text(delivery.created_at), 'finishedAt', hookspin.utc_text(delivery.finished_at)
    );
end $$;

create or replace function hookspin.get_delivery(caller text, workspace_id text, delivery_id uuid) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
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
    return hookspin.delivery_json(delivery);
end $$;
grant execute on function hookspin.get_delivery(text, text, uuid) to hookspin_worker;

-- The work of one call is bounded. Where the filters match few of the rows that it read, the page
-- is short and its cursor says where to go on.
create or replace function hookspin.list_deliveries(
    caller text, workspace_id text, page_size integer default 50, cursor uuid default null,
    state text default null, subscription_id uuid default null, event_id uuid default null, event_type text default null,
    since timestamptz default null, until timestamptz default null
) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
#variable_conflict use_variable
declare
    lowest constant uuid := greatest(hookspin.first_id_at(coalesce(since, '-infinity')), hookspin.first_sibling_id(event_id));
    before uuid := least(cursor, hookspin.first_id_at(coalesce(until, 'infinity')), hookspin.last_sibling_id(event_id));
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
        scan := hookspin.scan_deliveries(workspace_id, state, subscription_id, event_type, before, how_many);
        items := items || array(
            select hookspin.delivery_json(delivery)
            from unnest(scan.ids) with ordinality as candidate (id, place), lateral (
                select * from hookspin.delivery_info as wanted
                where wanted.workspace_id = workspace_id and wanted.id between candidate.id and candidate.id
                    and (state is null or wanted.state = state)
                    and (subscription_id is null or wanted.subscription_id = subscription_id)
                    and (event_id is null or wanted.event_id = event_id)
                    and (event_type is null or wanted.event_type = event_type)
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
grant execute on function
    hookspin.list_deliveries(text, text, integer, uuid, text, uuid, uuid, text, timestamptz, timestamptz)
to hookspin_worker;

create or replace function hookspin.list_attempts(
    caller text, workspace_id text, delivery_id uuid, page_size integer default 50, cursor integer default null,
    category text default null
) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
#variable_conflict use_variable
declare
    items json[];
begin
    perform hookspin.get_delivery(caller, workspace_id, delivery_id);
    items := array(
        select json_build_object(
            'number', attempt.number, 'cycle', attempt.cycle, 'startedAt', hookspin.utc_text(attempt.started_at),
            'durationMs', attempt.duration_ms, 'category', attempt.category, 'status', attempt.status,
            'response', case when caller <> 'operator' then attempt.response end
        )
        from (
            select number, cycle, started_at, duration_ms, attempts.category, status, response
            from hookspin.attempts where attempts.delivery_id = delivery_id
            union all
            select attempt_count, replay_count, leased_at, null, null, null, null from (
                select * from hookspin.queue
                where queue.workspace_id = workspace_id and queue.id between delivery_id and delivery_id
                order by queue.id limit 1
            ) as under_way
            where lease is not null
        ) as attempt
        where (cursor is null or attempt.number < cursor) and (category is null or attempt.category::text = category)
        order by attempt.number desc limit page_size + 1
    );
    return hookspin.page_of(items, page_size, 'number', null);
end $$;
grant execute on function hookspin.list_attempts(text, text, uuid, integer, integer, text) to hookspin_worker;

-- Reading events. A list never reads a body.

create or replace function hookspin.event_json(id uuid, type text, contract text, ordering_key text, created_at timestamptz)
returns jsonb
language sql stable as $$
    select jsonb_build_object(
        'id', id, 'type', type, 'contract', contract, 'orderingKey', ordering_key, 'createdAt', hookspin.utc_text(created_at)
    )
$$;

create or replace function hookspin.get_event(caller text, workspace_id text, event_id uuid) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
#variable_conflict use_variable
declare
    event hookspin.events;
begin
    select * into event from hookspin.events
    where events.workspace_id = workspace_id and events.id between event_id and event_id
    order by events.id limit 1;
    if not found or not hookspin.may_see(caller, event.contract) then
        perform hookspin.refuse('PT404', 'there is no such event in this workspace');
    end if;
    return (
        hookspin.event_json(event.id, event.type, event.contract, event.ordering_key, event.created_at)
        || jsonb_build_object('payload', case when caller <> 'operator' then event.body end)
    )::json;
end $$;
grant execute on function hookspin.get_event(text, text, uuid) to hookspin_worker;

create or replace function hookspin.list_events(
    caller text, workspace_id text, page_size integer default 50, cursor uuid default null,
    event_type text default null, since timestamptz default null, until timestamptz default null
) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
#variable_conflict use_variable
declare
    -- More than a page, for a caller who may not see every event.
    how_many constant integer := 500;
    lowest constant uuid := hookspin.first_id_at(coalesce(since, '-infinity'));
    ids constant uuid[] := hookspin.newest_events(
        workspace_id, event_type, least(cursor, hookspin.first_id_at(coalesce(until, 'infinity'))), how_many
    );
begin
    return hookspin.page_of(
        array(
            select event.item::json from unnest(ids) with ordinality as candidate (id, place), lateral (
                select hookspin.event_json(events.id, events.type, events.contract, events.ordering_key, events.created_at) as item
                from hookspin.events
                where events.workspace_id = workspace_id and events.id between candidate.id and candidate.id
                    and hookspin.may_see(caller, events.contract)
                order by events.id limit 1
            ) as event
            where candidate.id >= lowest
            order by candidate.place limit page_size + 1
        ),
        page_size, 'id',
        case when ids[how_many] > lowest then ids[how_many] end
    );
end $$;
grant execute on function hookspin.list_events(text, text, integer, uuid, text, timestamptz, timestamptz) to hookspin_worker;

-- Ways to find a workspace's deliveries, newest first. Each reads at most `how_many` entries from
-- each index that it uses. `reach` is the id below which it has not looked, or null at the end.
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
            select leased.id from hookspin.leases() as leased
            where state = 'processing' and leased.workspace_id = workspace_id and leased.id < before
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
            where coalesce(state = 'pending', true)
        ) union all (
            select leased.id from hookspin.leases() as leased
            where coalesce(state = 'processing', true) and leased.workspace_id = workspace_id
                and leased.subscription_id = subscription_id and leased.id < before
        ) union all (
            select finished.id from hookspin.finished
            where coalesce(state not in ('pending', 'processing'), true)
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

create or replace function hookspin.newest_events(workspace_id text, event_type text, before uuid, how_many integer)
returns uuid[]
language plpgsql stable as $$
#variable_conflict use_variable
begin
    if event_type is null then
        return array(
            select events.id from hookspin.events
            where events.workspace_id = workspace_id and events.id < before
            order by events.id desc limit how_many
        );
    end if;
    return array(
        select events.id from hookspin.events
        where events.workspace_id = workspace_id and events.type between event_type and event_type and events.id < before
        order by events.type desc, events.id desc limit how_many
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

-- Event ids are UUIDv7 with the microsecond in the twelve bits that follow the version, so ids
-- sort by time and a time range is an id range.
create or replace function hookspin.id_prefix(microseconds bigint) returns bytea
language sql immutable as $$
    select int8send(((microseconds / 1000) << 16) | (x'7000'::bigint + microseconds % 1000 * 4))
$$;

create or replace function hookspin.least_id() returns uuid
language sql immutable as $$
    select uuid '00000000-0000-0000-0000-000000000000'
$$;

create or replace function hookspin.new_event_id(at timestamptz) returns uuid
language plpgsql as $$
declare
    microseconds constant bigint := extract(epoch from at) * 1000000;
begin
    return encode(overlay(uuid_send(gen_random_uuid()) placing hookspin.id_prefix(microseconds) from 1), 'hex')::uuid;
end $$;

create or replace function hookspin.first_id_at(at timestamptz) returns uuid
language plpgsql immutable strict as $$
declare
    -- Callers pass times that users chose, and an id cannot hold them all.
    microseconds constant bigint := least(greatest(extract(epoch from at), 0), 253402300800) * 1000000;
begin
    return (encode(hookspin.id_prefix(microseconds), 'hex') || '0000000000000000')::uuid;
end $$;

create or replace function hookspin.id_time(id uuid) returns timestamptz
language plpgsql stable strict as $$
declare
    prefix constant bigint := ('x' || encode(substr(uuid_send(id), 1, 8), 'hex'))::bit(64)::bigint;
begin
    return timestamptz 'epoch' + ((prefix >> 16) * 1000 + (prefix & 4095) / 4) * interval '1 microsecond';
end $$;

create or replace function hookspin.sibling_id(event_id uuid, last_seven_bytes bytea) returns uuid
language sql immutable as $$
    select encode(overlay(uuid_send(event_id) placing last_seven_bytes from 10), 'hex')::uuid
$$;

-- Deriving the id makes a second delivery of an event to a subscription impossible, and keeps an
-- event's deliveries together in the primary key, which spares an index.
create or replace function hookspin.delivery_id(event_id uuid, subscription_id uuid) returns uuid
language sql immutable as $$
    select hookspin.sibling_id(event_id, substr(sha256(uuid_send(event_id) || uuid_send(subscription_id)), 1, 7))
$$;

create or replace function hookspin.first_sibling_id(event_id uuid) returns uuid
language sql immutable as $$
    select hookspin.sibling_id(event_id, '\x00000000000000')
$$;

create or replace function hookspin.last_sibling_id(event_id uuid) returns uuid
language sql immutable as $$
    select hookspin.sibling_id(event_id, '\xffffffffffffff')
$$;

-- A lane is a subscription's flow state and also its lock: whoever changes a subscription or its
-- deliveries locks the lane first. Only the recording of results waits for more than one lane,
-- in id order and before it takes any other lock, so there are no deadlocks.

create or replace function hookspin.lock_subscription(workspace_id text, id uuid) returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    perform from hookspin.lanes
    where lanes.subscription_id = id
        and (select owned.workspace_id from hookspin.subscriptions as owned where owned.id = id) = workspace_id
    for no key update;
    select * into subscription from hookspin.subscriptions where subscriptions.id = id;
    if not found or subscription.workspace_id <> workspace_id or subscription.state = 'deleted' then
        perform hookspin.refuse('PT404', 'there is no such subscription in this workspace');
    end if;
    return subscription;
end $$;

-- All that decides what a subscription may send. Read it after its lane is locked.
create or replace function hookspin.lane_facts(subscription_id uuid)
returns table (lane hookspin.lanes, subscription hookspin.subscriptions, contract hookspin.contracts)
language sql stable as $$
    select lanes, subscriptions, contracts
    from hookspin.lanes, hookspin.subscriptions join hookspin.contracts on contracts.name = subscriptions.contract
    where lanes.subscription_id = lane_facts.subscription_id and subscriptions.id = lane_facts.subscription_id
    -- Keeps this a lookup for each id, however small the tables once were.
    limit 1
$$;

create or replace function hookspin.request_review(subscription_id uuid, due_at timestamptz default '-infinity') returns void
language plpgsql as $$
begin
    insert into hookspin.reviews (subscription_id, due_at)
    values (subscription_id, greatest(due_at, hookspin.clock()));
end $$;

-- Forgets the endpoint's failures, which closes its breaker.
create or replace function hookspin.reset_lane(subscription_id uuid) returns void
language plpgsql as $$
begin
    update hookspin.lanes set failures = 0, failing_since = null, probe_at = null
    where lanes.subscription_id = reset_lane.subscription_id;
    perform hookspin.request_review(subscription_id);
end $$;

create or replace function hookspin.derive_event_patterns() returns trigger
language plpgsql as $$
begin
    new.event_patterns := case when new.event_types is not null then array(
        select replace(regexp_replace(event_type, '([\\%_])', '\\\1', 'g'), '*', '%') from unnest(new.event_types) as event_type
    ) end;
    return new;
end $$;

create or replace trigger derive_event_patterns before insert or update of event_types on hookspin.subscriptions
for each row execute function hookspin.derive_event_patterns();

create or replace function hookspin.follow_subscription() returns trigger
language plpgsql as $$
begin
    if tg_op = 'INSERT' then
        insert into hookspin.lanes (subscription_id) values (new.id);
    else
        perform hookspin.request_review(new.id);
    end if;
    if new.state = 'disabled' and old.state is distinct from 'disabled' then
        insert into hookspin.outages (subscription_id, began_at) values (new.id, hookspin.clock());
    elsif old.state = 'disabled' and new.state <> 'disabled' then
        update hookspin.outages set ended_at = hookspin.clock() where subscription_id = new.id and ended_at is null;
    end if;
    return null;
end $$;

create or replace trigger follow_subscription after insert or update on hookspin.subscriptions
for each row execute function hookspin.follow_subscription();

-- The places of a subscription's oldest deliveries in one stage other than `leased`.
create or replace function hookspin.first_in_stage(
    workspace_id text, subscription_id uuid, stage hookspin.stage, how_many integer
) returns tid[]
language plpgsql as $$
#variable_conflict use_variable
begin
    -- The range makes this an order that the primary key cannot give, so the planner never
    -- walks the whole workspace.
    return array(
        select queue.ctid from hookspin.queue
        where queue.stage = stage and queue.stage <> 'leased' and queue.workspace_id = workspace_id
            and queue.subscription_id between subscription_id and subscription_id
        order by queue.subscription_id, queue.id
        limit how_many
        for update skip locked
    );
end $$;

-- How many deliveries one claim moves between stages for one subscription.
create or replace function hookspin.batch_size() returns integer
language sql immutable as $$
    select 1000
$$;

-- The attempts under way, which are no more than the runs have slots.
create or replace function hookspin.leases() returns table (place tid, id uuid, workspace_id text, subscription_id uuid)
language sql stable as $$
    -- The order and the offset keep a caller's conditions from choosing another index.
    select ctid, id, workspace_id, subscription_id from hookspin.queue where stage = 'leased' order by leased_at offset 0
$$;

-- Starts an attempt for each picked delivery. The caller holds the lanes, so the clock is read,
-- and secrets are handed out, only after every lock.
create or replace function hookspin.lease(picks hookspin.pick[]) returns setof hookspin.claim
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    lease_ends_at constant timestamptz := at + hookspin.lease_duration();
    -- A lease is good for a delivery only, so the deliveries of one claim can share its id.
    new_lease constant uuid := gen_random_uuid();
    schedule record;
begin
    -- An attempt must be durable before its request leaves, whatever the server's default is.
    if current_setting('synchronous_commit') = 'off' then
        perform set_config('synchronous_commit', 'on', true);
    end if;

    update hookspin.lanes set
        in_flight = in_flight + cardinality(pick.places),
        resume_id = pick.resume_id,
        rewound_at = pick.rewound_at,
        -- The probe's result sets the next one's time. This only covers a probe that is lost.
        probe_at = case when probe_at is not null then lease_ends_at end
    from unnest(picks) as pick
    -- An equality would let the planner walk all lanes and look each up among ours.
    where lanes.subscription_id between pick.subscription_id and pick.subscription_id;

    perform hookspin.log_claim(pick.subscription_id, cardinality(pick.places), pick.rate_seconds, at)
    from unnest(picks) as pick
    where pick.rate_seconds is not null;

    -- One update for each schedule, of which there are few, costs far less than a join for each row.
    for schedule in
        select pick.wait_seconds, pick.jitter, array_agg(chosen.place) as places
        from unnest(picks) as pick, unnest(pick.places) as chosen (place)
        group by pick.wait_seconds, pick.jitter
    loop
        return query
        with leased as (
            update hookspin.queue set
                stage = 'leased',
                lease = new_lease,
                leased_at = at,
                attempt_count = attempt_count + 1,
                cycle_attempts = cycle_attempts + 1,
                due_at = lease_ends_at + hookspin.backoff(schedule.wait_seconds, schedule.jitter, cycle_attempts + 1)
            where queue.ctid = any (schedule.places)
            returning queue.id, queue.event_id, queue.subscription_id, queue.workspace_id, queue.slots
        ), batches as (
            select leased.subscription_id,
                array_agg(leased.id::text) as delivery_ids, array_agg(leased.event_id::text) as event_ids,
                array_agg((
                    select events.body from hookspin.events
                    where events.workspace_id = leased.workspace_id and events.id = leased.event_id
                )) as bodies,
                array_agg(leased.slots::integer) as slots
            from leased
            group by leased.subscription_id
        )
        select subscription.workspace_id collate "default", batches.subscription_id::text, subscription.contract collate "default",
            subscription.url, (select budget_ms from hookspin.contracts where name = subscription.contract),
            array(
                select sealed from hookspin.secrets
                where secrets.subscription_id = batches.subscription_id and coalesce(secrets.expires_at > at, true)
                order by number
            ),
            subscription.sealed_headers, subscription.capture_responses,
            new_lease::text, batches.delivery_ids, batches.event_ids, batches.bodies, batches.slots
        from batches, lateral (
            select * from hookspin.subscriptions where subscriptions.id = batches.subscription_id limit 1
        ) as subscription;
    end loop;
end $$;

-- Figures for health checks, metrics and the overview. None reads history or a retry that is not due.

-- What a run could claim now. A stopped scheduler leaves retries in `waiting` and lost attempts in
-- `leased`, so those count once their time has come.
create or replace function hookspin.backlog() returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return (
        select json_build_object(
            'due', sum(due), 'oldest_due_seconds', round(extract(epoch from at - min(oldest)), 3), 'in_flight', sum(in_flight)
        )
        from (
            select count(*) as due, min(due_at) as oldest, 0 as in_flight from hookspin.queue where stage = 'ready'
            union all
            select count(*), min(due_at), 0
            from (select due_at from hookspin.queue where stage = 'waiting' and due_at <= at order by due_at) as retries
            union all
            select count(*) filter (where due_at <= at), min(due_at) filter (where due_at <= at),
                count(*) filter (where leased_at > at - hookspin.lease_duration())
            from hookspin.queue where stage = 'leased'
        ) as unfinished
    );
end $$;
grant execute on function hookspin.backlog() to hookspin_worker;

create or replace function hookspin.metrics() returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    run_status constant json := hookspin.run_status();
begin
    return (
        select json_build_object(
            'backlog', hookspin.backlog(),
            'succeeded', sum(succeeded), 'failed', sum(failed), 'duration_ms', sum(duration_ms),
            'claiming', run_status -> 'claiming',
            'last_run', run_status -> 'last_run',
            'failing', (
                select count(*) from hookspin.lanes
                where failing_since is not null
                    and (select state in ('active', 'paused') from hookspin.subscriptions where id = subscription_id)
            )
        )
        from (
            select succeeded, failed, duration_ms from hookspin.totals
            union all
            select succeeded, failed, duration_ms from hookspin.runs
        ) as counts
    );
end $$;
grant execute on function hookspin.metrics() to hookspin_worker;

-- Attempts in up to 61 equal periods, oldest first, with the empty ones too.
create or replace function hookspin.activity_series(since timestamptz, until timestamptz) returns json
language plpgsql stable as $$
declare
    step constant interval := (
        select min(minutes * interval '1 minute') from unnest('{1, 5, 15, 30, 60, 180, 360, 720}'::integer[]) as minutes
        where minutes * interval '1 hour' >= until - since
    );
    first_period constant timestamptz := date_bin(step, since, 'epoch');
begin
    return (
        select json_agg(json_build_object(
            'at', hookspin.utc_text(period), 'succeeded', succeeded, 'failed', failed,
            'averageMs', round(duration_ms / nullif(succeeded + failed, 0), 1)
        ) order by period)
        from (
            select date_bin(step, minute, 'epoch') as period,
                sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms
            from (
                select minute, succeeded, failed, duration_ms from hookspin.activity
                union all
                select started_at, succeeded, failed, duration_ms from hookspin.runs
                union all
                select generate_series(first_period, until, step), 0, 0, 0
            ) as counts
            where minute between first_period and until
            group by 1
        ) as periods
    );
end $$;

create or replace function hookspin.worst_endpoints(since timestamptz) returns json
language plpgsql stable as $$
begin
    return to_json(array(
        select json_build_object(
            'workspaceId', subscription.workspace_id, 'subscriptionId', lane.subscription_id,
            'origin', hookspin.origin_of(subscription.url), 'state', subscription.state, 'failures', lane.failures,
            'failingSince', hookspin.utc_text(lane.failing_since),
            'lastCategory', lane.last_category, 'lastStatus', lane.last_status
        )
        from (
            select * from hookspin.lanes where failing_since is not null and failed_at >= since
            order by failures desc, failing_since
        ) as lane, lateral (
            select * from hookspin.subscriptions where id = lane.subscription_id limit 1
        ) as subscription
        where subscription.state <> 'deleted'
        order by lane.failures desc, lane.failing_since limit 10
    ));
end $$;

create or replace function hookspin.overview(hours integer default 24) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    if (hours between 1 and 720) is not true then
        perform hookspin.refuse('PT422', 'hours must be from 1 to 720');
    end if;
    return json_build_object(
        'backlog', hookspin.backlog(),
        'lastRun', hookspin.run_status() -> 'last_run',
        'series', hookspin.activity_series(at - hours * interval '1 hour', at),
        'worstEndpoints', hookspin.worst_endpoints(at - hours * interval '1 hour')
    );
end $$;
grant execute on function hookspin.overview(integer) to hookspin_worker;

-- The delivery whose turn it is under an ordering key: the one that has started, else the earliest.
create or replace function hookspin.head_of_key(subscription_id uuid, ordering_key text) returns tid
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select queue.ctid from hookspin.queue
        where queue.subscription_id = subscription_id and queue.ordering_key = ordering_key
        order by queue.cycle_attempts = 0, queue.position
        limit 1
    );
end $$;

-- Moves deliveries that are behind others out of the way, so that other keys go on.
create or replace function hookspin.block_followers(subscription hookspin.subscriptions) returns void
language plpgsql as $$
declare
    places constant tid[] := hookspin.first_in_stage(subscription.workspace_id, subscription.id, 'ready', hookspin.batch_size());
begin
    update hookspin.queue set stage = 'blocked'
    where ctid = any (places)
        and case when ordering_key is not null then ctid <> hookspin.head_of_key(subscription_id, ordering_key) end;
end $$;

create or replace function hookspin.free_key(subscription_id uuid, ordering_key text) returns void
language plpgsql as $$
declare
    head constant tid := hookspin.head_of_key(subscription_id, ordering_key);
begin
    update hookspin.queue set stage = 'ready' where ctid = head and stage::text = 'blocked';
end $$;

create or replace function hookspin.own_event_body(event_type text, at timestamptz, data json) returns text
language sql stable as $$
    select json_build_object(
        'type', event_type, 'timestamp', to_char(at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'data', data
    )::text
$$;

-- Publishes one of Hookspin's own events. Trouble in delivering those is not announced in turn.
create or replace function hookspin.announce(about_workspace_id text, event_type text, data json) returns void
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    if about_workspace_id <> hookspin.own_workspace() then
        perform hookspin.store_event(
            hookspin.own_workspace(), 'standard', hookspin.new_event_id(at), event_type,
            hookspin.own_event_body(event_type, at, data)
        );
    end if;
end $$;

-- Work that cannot go for a while is held out of the claims' way, and a review brings it back.
-- This is why paused and broken endpoints cost other tenants nothing.

-- Cancels a batch of a stopped subscription's deliveries. The caller holds the lane.
create or replace function hookspin.cancel_queued(subscription hookspin.subscriptions) returns integer
language plpgsql as $$
declare
    reason constant hookspin.ending := hookspin.stop_reason(subscription);
    stage hookspin.stage;
    places tid[] := array[]::tid[];
begin
    if reason is null then
        return 0;
    end if;
    foreach stage in array '{blocked, held, waiting, ready}'::hookspin.stage[] loop
        places := places || hookspin.first_in_stage(
            subscription.workspace_id, subscription.id, stage, hookspin.batch_size() - cardinality(places)
        );
    end loop;
    if cardinality(places) = hookspin.batch_size() then
        perform hookspin.request_review(subscription.id);
    end if;
    return hookspin.finish(places, reason);
end $$;

-- Holds a batch of ready deliveries until a time. The caller holds the lane.
create or replace function hookspin.hold(subscription hookspin.subscriptions, until timestamptz) returns integer
language plpgsql as $$
declare
    places constant tid[] := hookspin.first_in_stage(subscription.workspace_id, subscription.id, 'ready', hookspin.batch_size());
begin
    update hookspin.queue set stage = 'held' where ctid = any (places);
    if isfinite(until)
        and (select bool_or(due_at <= until) from hookspin.reviews where subscription_id = subscription.id) is not true
    then
        perform hookspin.request_review(subscription.id, until);
    end if;
    return cardinality(places);
end $$;

-- Cancels or releases a batch of one subscription's deliveries, and asks for another review if
-- some stay held. Returns whether it moved any.
create or replace function hookspin.review(subscription_id uuid) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    lane hookspin.lanes;
    subscription hookspin.subscriptions;
    contract hookspin.contracts;
    opens_at timestamptz;
    oldest_held uuid;
    wanted integer;
    places tid[];
begin
    select * into lane from hookspin.lanes where lanes.subscription_id = subscription_id for no key update skip locked;
    if not found and exists (select from hookspin.lanes where lanes.subscription_id = subscription_id) then
        return false;
    end if;
    -- Requests go before the facts are read, so that none is deleted whose cause we did not see.
    delete from hookspin.reviews where reviews.ctid = any (array(
        select reviews.ctid from hookspin.reviews where reviews.subscription_id = subscription_id for update skip locked
    ));
    select * into subscription from hookspin.subscriptions where subscriptions.id = subscription_id;
    if not found then
        return false;
    elsif hookspin.stop_reason(subscription) is not null then
        return hookspin.cancel_queued(subscription) > 0;
    end if;

    places := hookspin.first_in_stage(subscription.workspace_id, subscription_id, 'held', 1);
    if places = '{}' then
        return false;
    end if;
    select * into contract from hookspin.contracts where contracts.name = subscription.contract;
    opens_at := (hookspin.allowance(subscription, contract, lane, hookspin.clock())).opens_at;
    if opens_at is not null then
        perform hookspin.request_review(subscription_id, opens_at) where isfinite(opens_at);
        return false;
    end if;

    -- The next batch waits until claims have taken the last.
    perform hookspin.request_review(subscription_id);
    select queue.id into oldest_held from hookspin.queue where queue.ctid = places[1];
    places := hookspin.first_in_stage(subscription.workspace_id, subscription_id, 'ready', 1);
    if (select queue.id < oldest_held or lane.probe_at is not null from hookspin.queue where queue.ctid = places[1]) then
        return false;
    end if;

    wanted := least(hookspin.batch_size(), coalesce(subscription.rate_count, contract.default_rate_count));
    places := hookspin.first_in_stage(subscription.workspace_id, subscription_id, 'held', wanted);
    if lane.probe_at is not null then
        -- A probe spends an attempt of a delivery that has many left. A second attempt goes
        -- first, since some receivers refuse a message only the first time.
        places := array(
            select queue.ctid from hookspin.queue where queue.ctid = any (places)
            order by queue.cycle_attempts <> 1, queue.cycle_attempts, queue.id
            limit 1
        );
    end if;
    update hookspin.queue set stage = 'ready' where queue.ctid = any (places);
    return true;
end $$;

create or replace function hookspin.do_due_reviews() returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    subscription uuid;
    moved boolean := false;
begin
    for subscription in
        select distinct subscription_id
        from (select subscription_id from hookspin.reviews where due_at <= at order by due_at limit 100) as due
    loop
        moved := hookspin.review(subscription) or moved;
    end loop;
    -- Requests that were due before this began are left only when there were too many.
    return moved or (subscription is not null and (
        select count(*) > 100 from (select from hookspin.reviews where due_at < at limit 101) as due
    ));
end $$;

-- Choosing deliveries within one workspace's turn: from each subscription, its oldest ready ones.

-- Visits the subscriptions that own a workspace's next `slots` ready deliveries, from `first_id`
-- on, and picks for about that many slots. Ready work that cannot go soon is moved aside, so that
-- later claims do not meet it; `more` says that some was.
create or replace function hookspin.pick_from(
    workspace_id text, first_id uuid, slots integer,
    out picks hookspin.pick[], out taken integer, out last_id uuid, out more boolean
)
language plpgsql as $$
#variable_conflict use_variable
declare
    -- One statement for many lanes is what makes a wide fan-out cheap.
    owners constant hookspin.owner[] := array(
        select (
            ahead.subscription_id, exists (
                select from hookspin.lanes where lanes.subscription_id = ahead.subscription_id for no key update skip locked
            )
        )::hookspin.owner
        from (
            select queue.subscription_id from hookspin.queue
            where queue.stage = 'ready' and queue.workspace_id = workspace_id and queue.subscription_id <= first_id
            order by queue.subscription_id desc
            limit slots
        ) as ahead
        group by ahead.subscription_id
        order by ahead.subscription_id desc
    );
    began_at constant timestamptz := hookspin.clock();
    visit record;
    at timestamptz;
    allowed record;
    candidate hookspin.candidate;
    places tid[];
    pick hookspin.pick;
    expired tid[];
    has_followers boolean;
begin
    taken := 0;
    last_id := first_id;
    more := false;
    -- A statement of its own, so that it sees every change that was made under the locks.
    for visit in
        select owner.subscription_id, owner.is_locked, facts.*, array(
            -- As in first_in_stage, the range keeps this on the stage's index.
            select (queue.ctid, queue.id, queue.slots, queue.cycle_started_at, queue.ordering_key)::hookspin.candidate
            from hookspin.queue
            where queue.stage = 'ready' and queue.workspace_id = workspace_id
                and queue.subscription_id between owner.subscription_id and owner.subscription_id
                and queue.id >= case when hookspin.resumes(facts.lane, began_at) then (facts.lane).resume_id else hookspin.least_id() end
            order by queue.subscription_id, queue.id
            limit case when owner.is_locked then slots + 1 else 0 end
        ) as candidates
        from unnest(owners) as owner
        left join lateral hookspin.lane_facts(owner.subscription_id) as facts on true
    loop
        last_id := visit.subscription_id;
        if not visit.is_locked then
            if (visit.lane).subscription_id is null then
                more := hookspin.drop_orphans(workspace_id, last_id) or more;
            end if;
            continue;
        elsif hookspin.stop_reason(visit.subscription) is not null then
            more := hookspin.cancel_queued(visit.subscription) > 0 or more;
            continue;
        end if;
        at := hookspin.clock();
        allowed := hookspin.allowance(visit.subscription, visit.contract, visit.lane, at);
        if allowed.opens_at > at + interval '1 second' then
            more := hookspin.hold(visit.subscription, allowed.opens_at) > 0 or more;
            continue;
        end if;

        places := null;
        has_followers := false;
        foreach candidate in array visit.candidates[:allowed.attempts] loop
            if candidate.cycle_started_at + (visit.contract).cycle_limit < at then
                expired := expired || candidate.place;
            elsif candidate.ordering_key is not null and candidate.place <> hookspin.head_of_key(last_id, candidate.ordering_key) then
                has_followers := true;
            else
                places := places || candidate.place;
                taken := taken + candidate.slots;
                exit when taken >= slots;
            end if;
        end loop;
        if places is not null then
            pick := hookspin.pick_of(visit.subscription, visit.contract, places);
            -- An ordering key's next delivery is an old one, which must not wait.
            if cardinality(visit.candidates) > slots and not (visit.subscription).ordered then
                pick.resume_id := candidate.id;
                pick.rewound_at := case when hookspin.resumes(visit.lane, began_at) then (visit.lane).rewound_at else began_at end;
            end if;
            picks := picks || pick;
        end if;
        if has_followers then
            perform hookspin.block_followers(visit.subscription);
            more := true;
        end if;
        exit when taken >= slots;
    end loop;
    if expired is not null then
        more := hookspin.finish(expired, 'expired') > 0 or more;
    end if;
end $$;

-- Under a backlog a claim goes on from where the last one stopped, and so passes over the dead entries
-- that an old snapshot keeps. Every few seconds one starts afresh, and finds retries and late commits.
create or replace function hookspin.resumes(lane hookspin.lanes, at timestamptz) returns boolean
language sql stable as $$
    select at between lane.rewound_at and lane.rewound_at + interval '5 seconds'
$$;

create or replace function hookspin.pick_of(subscription hookspin.subscriptions, contract hookspin.contracts, places tid[])
returns hookspin.pick
language sql immutable as $$
    select (
        subscription.id, places, coalesce(subscription.wait_seconds, contract.wait_seconds), contract.jitter,
        coalesce(subscription.rate_seconds, contract.default_rate_seconds), null, null
    )::hookspin.pick
$$;

-- A workspace that is erased while a publisher's transaction is open leaves deliveries with no lane.
create or replace function hookspin.drop_orphans(workspace_id text, subscription_id uuid) returns boolean
language plpgsql as $$
declare
    places constant tid[] := hookspin.first_in_stage(workspace_id, subscription_id, 'ready', hookspin.batch_size());
begin
    delete from hookspin.queue where ctid = any (places);
    return found;
end $$;

-- Each contract's retry policy. Its signature scheme is the file of the same name in src/signing.
insert into hookspin.contracts (
    name, budget_ms, wait_seconds, jitter, cycle_limit, retries_408, retries_any_status,
    rotation_grace, max_in_flight, default_rate_count, default_rate_seconds, self_service
) values
    ('standard', 15000, '{5, 300, 1800, 7200, 18000, 36000, 50400, 72000, 86400}', 0.1, null, true, true,
     '24 hours', null, null, null, true),
    ('automcp', 10000, '{30, 90, 270, 810, 2430, 7290, 21870}', 0.2, '24 hours', false, false,
     '24 hours', null, null, null, false),
    -- Hermes admits 30 a minute, and the five in flight may arrive in the next window.
    ('hermes', 10000, '{30, 120, 600, 1800, 7200, 21600, 86400}', 0, null, true, false,
     '0', 5, 25, 60, false)
on conflict (name) do update set
    budget_ms = excluded.budget_ms, wait_seconds = excluded.wait_seconds, jitter = excluded.jitter,
    cycle_limit = excluded.cycle_limit, retries_408 = excluded.retries_408,
    retries_any_status = excluded.retries_any_status, rotation_grace = excluded.rotation_grace,
    max_in_flight = excluded.max_in_flight, default_rate_count = excluded.default_rate_count,
    default_rate_seconds = excluded.default_rate_seconds, self_service = excluded.self_service;

create or replace function hookspin.is_retryable(
    contract hookspin.contracts, category hookspin.category, status smallint
) returns boolean
language sql immutable as $$
    select case
        when category <> 'http_error' then category <> 'destination_rejected'
        when status = 410 then false
        when status = 408 then contract.retries_408
        else status = 429 or status >= 500 or contract.retries_any_status
    end
$$;

-- The wait after a cycle's nth attempt. Retry-After can only lengthen it, and nothing passes 24 hours.
create or replace function hookspin.backoff(
    wait_seconds integer[], jitter double precision, attempt integer, retry_after_seconds bigint default null
) returns interval
language sql volatile as $$
    select make_interval(secs => least(
        86400, greatest(0, wait_seconds[attempt] * (1 + jitter * random()), retry_after_seconds)
    ))
$$;

create or replace function hookspin.state_of(ending hookspin.ending) returns text
language sql immutable as $$
    select case
        when ending = 'delivered' then 'succeeded'
        when ending in ('exhausted', 'refused', 'expired') then 'failed'
        when ending is not null then 'cancelled'
    end
$$;

-- Why a subscription's work must be cancelled, or null while it may go on.
create or replace function hookspin.stop_reason(subscription hookspin.subscriptions) returns hookspin.ending
language plpgsql as $$
begin
    if subscription.connection_id is not null then
        if not hookspin.is_authorised(subscription.workspace_id, subscription.connection_id, subscription.agent_id) then
            return 'authority_revoked'::hookspin.ending;
        end if;
    end if;
    return case subscription.state
        when 'disabled' then 'subscription_disabled'::hookspin.ending
        when 'deleted' then 'subscription_deleted'
    end;
end $$;

-- Makes a connection's hermes subscription, or gives it a new destination and secret. The agent is
-- the one that the connection's grant names, and never the caller's choice.
create or replace function hookspin.provision_subscription(
    workspace_id text, connection_id uuid, admin_user_id uuid, url text, sealed_secret text, key_ids text[]
) returns json
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set enable_seqscan = off set jit = off
as $$
#variable_conflict use_variable
declare
    settings constant jsonb := jsonb_build_object('url', url);
    agent_id uuid;
    subscription hookspin.subscriptions;
begin
    perform hookspin.envelope_workspace(workspace_id);
    -- Of two first calls at once, the second must find the first one's subscription.
    perform pg_advisory_xact_lock(hashtext('hookspin.provision_subscription'), hashtext(connection_id::text));
    if not hookspin.is_workspace_admin(workspace_id, admin_user_id) then
        perform hookspin.refuse('PT403', 'the user named as admin is not an owner or admin of this workspace');
    end if;
    perform from hookspin.connections where connections.workspace_id = workspace_id and connections.id = connection_id;
    if not found then
        perform hookspin.refuse('PT404', 'there is no such active connection in this workspace: state it with hookspin.set_connection');
    end if;
    select grants.agent_id into agent_id from hookspin.grants
    where grants.workspace_id = workspace_id and grants.connection_id = connection_id;
    if not found then
        perform hookspin.refuse('PT409', 'the connection has no write grant: state it with hookspin.set_grant');
    elsif not hookspin.is_authorised(workspace_id, connection_id, agent_id) then
        perform hookspin.refuse('PT409',
            'the connection lacks its client, its user''s consent or its user''s membership: '
            'state them with hookspin.set_client, set_consent and set_member');
    end if;

    select * into subscription from hookspin.subscriptions
    where subscriptions.workspace_id = workspace_id and subscriptions.connection_id = connection_id
        and subscriptions.state <> 'deleted';
    if not found then
        subscription := hookspin.insert_subscription(workspace_id, 'hermes', settings, sealed_secret, key_ids, connection_id, agent_id);
    else
        subscription := hookspin.lock_subscription(workspace_id, subscription.id);
        if subscription.agent_id <> agent_id then
            perform hookspin.change_executor(subscription, agent_id);
        end if;
        subscription := hookspin.save_settings(subscription, settings);
        perform hookspin.replace_secret(subscription, sealed_secret, key_ids);
    end if;
    return hookspin.subscription_json(subscription, 'api');
end $$;
grant execute on function hookspin.provision_subscription to hookspin_worker;

-- What is unfinished was chosen for the old executor, and the new one's authority must not revive
-- it. The caller holds the lane.
create or replace function hookspin.change_executor(subscription hookspin.subscriptions, agent_id uuid) returns void
language plpgsql as $$
begin
    loop
        exit when hookspin.cancel_queued(subscription) = 0;
    end loop;
    update hookspin.queue set cancel_requested = true
    where ctid = any (array(select place from hookspin.leases() where subscription_id = subscription.id));
    update hookspin.subscriptions set agent_id = change_executor.agent_id where id = subscription.id;
end $$;

-- Publishing runs in other people's transactions, so it only inserts, and locks no row.

-- Where Hookspin publishes its own events.
create or replace function hookspin.own_workspace() returns text
language sql immutable as $$
    select '_hookspin'
$$;

create or replace function hookspin.slots_for(body text) returns smallint
language sql immutable as $$
    select ((octet_length(body) + 131071) / 131072)::smallint
$$;

create or replace function hookspin.admits(subscription hookspin.subscriptions, event_type text) returns boolean
language sql immutable as $$
    select subscription.event_patterns is null or event_type collate "C" like any (subscription.event_patterns)
$$;

-- The deliveries that an event is owed.
create or replace function hookspin.fan_out(
    workspace_id text, contract text, event_id uuid, event_type text, ordering_key text
) returns table (id uuid, subscription_id uuid, ordering_key text)
language sql stable as $$
    select hookspin.delivery_id(event_id, subscriber.id), subscriber.id, case when subscriber.ordered then ordering_key end
    from hookspin.subscriptions as subscriber
    where subscriber.workspace_id = fan_out.workspace_id and subscriber.contract = fan_out.contract
        and subscriber.state <> 'deleted' and subscriber.state <> 'disabled'
        and hookspin.admits(subscriber, event_type)
        and (subscriber.connection_id is null or hookspin.stop_reason(subscriber) is null)
$$;

create or replace function hookspin.position_under(ordering_key text) returns bigint
language sql volatile as $$
    select case when ordering_key is not null then nextval('hookspin.queue_positions') end
$$;

-- Stores an event and queues a delivery for each subscriber, or for those among `recipients`.
create or replace function hookspin.store_event(
    workspace_id text, contract text, event_id uuid, event_type text, body text,
    idempotency_key text default null, ordering_key text default null, recipients uuid[] default null
) returns uuid
-- Planning costs more than publishing, so a connection keeps its plans, even those made on small tables.
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    created_at constant timestamptz := hookspin.id_time(event_id);
    slots constant smallint := hookspin.slots_for(body);
    earlier hookspin.events;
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

    insert into hookspin.queue (
        id, event_id, subscription_id, due_at, cycle_started_at, slots, workspace_id, ordering_key, position
    )
    select owed.id, event_id, owed.subscription_id, created_at, created_at, slots, workspace_id,
        owed.ordering_key, hookspin.position_under(owed.ordering_key)
    from hookspin.fan_out(workspace_id, contract, event_id, event_type, ordering_key) as owed
    where recipients is null or owed.subscription_id = any (recipients);
    return event_id;
end $$;

create or replace function hookspin.publish_standard(
    workspace_id text, event_type text, body text, idempotency_key text, ordering_key text
) returns uuid
language plpgsql as $$
begin
    return hookspin.store_event(
        workspace_id, 'standard', hookspin.new_event_id(hookspin.clock()), event_type,
        hookspin.checked_body(workspace_id, event_type, body, idempotency_key, ordering_key), idempotency_key, ordering_key
    );
end $$;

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

grant execute on function
    hookspin.publish(anycompatible, text, text, text, text),
    hookspin.publish(anycompatible, text, json, text, text),
    hookspin.publish(anycompatible, text, jsonb, text, text)
to hookspin_publisher, hookspin_worker;

create or replace function hookspin.is_plain_name(name text) returns boolean
language sql immutable as $$
    select coalesce(octet_length(name) between 1 and 255 and name collate "C" !~ '[\x01-\x1f\x7f-\x9f]', false)
$$;

create or replace function hookspin.check_workspace_id(workspace_id text) returns void
language plpgsql as $$
begin
    if not hookspin.is_plain_name(workspace_id) then
        perform hookspin.refuse('PT422', 'a workspace id must be 1 to 255 bytes with no control characters');
    end if;
end $$;

-- Matches text that nests at most this deep. It also takes text that ends early or closes too much,
-- so that the JSON parser gets to name those faults.
create or replace function hookspin.shallow_json_pattern(levels integer) returns text
language plpgsql immutable as $$
declare
    flat constant text := E'[^][{}"]|"(?:[^"\\\\]|\\\\.)*(?:"|\\\\?$)';
begin
    return '^' || repeat('(?:' || flat || '|[[{]', levels) || '(?:' || flat || ')*' || repeat('(?:[]}]|$))*', levels) || '(?:[]}]|$)';
end $$;

-- Whether JSON text nests deeper than the limit. Postgres's parser would only run out of stack.
create or replace function hookspin.nests_deeper_than(payload text, levels integer) returns boolean
language sql immutable as $$
    select 2 * octet_length(payload) - octet_length(replace(payload, '[', '')) - octet_length(replace(payload, '{', '')) > levels
        and payload collate "C" !~ hookspin.shallow_json_pattern(levels)
$$;

-- Refuses a bad event, or returns its body. A transaction pays to prepare each expression that it
-- reaches, so a good event reaches few.
create or replace function hookspin.checked_body(
    workspace_id text, event_type text, body text, idempotency_key text, ordering_key text
) returns text
language plpgsql as $$
begin
    if octet_length(body) > 1048576 then
        perform hookspin.refuse('PT413', format('the payload is %s bytes, and the limit is 1 MiB', octet_length(body)));
    elsif event_type is null or octet_length(event_type) > 255 or event_type collate "C" !~ '^[A-Za-z0-9_][A-Za-z0-9_.:/-]*$' then
        perform hookspin.refuse('PT422', 'an event type must be 1 to 255 letters, digits and _ . : / -, such as invoice.paid');
    elsif coalesce(idempotency_key, ordering_key) is not null then
        if idempotency_key is not null and not hookspin.is_plain_name(idempotency_key) then
            perform hookspin.refuse('PT422', 'an idempotency key must be 1 to 255 bytes with no control characters');
        elsif ordering_key is not null and not hookspin.is_plain_name(ordering_key) then
            perform hookspin.refuse('PT422', 'an ordering key must be 1 to 255 bytes with no control characters');
        end if;
    end if;
    if body is null then
        perform hookspin.refuse('PT422', 'the payload must be JSON, and is NULL');
    elsif hookspin.nests_deeper_than(body, 128) then
        perform hookspin.refuse('PT422', 'the payload nests deeper than the limit of 128 levels');
    elsif not hookspin.is_plain_name(workspace_id) or workspace_id = hookspin.own_workspace() then
        perform hookspin.check_workspace_id(workspace_id);
        perform hookspin.refuse('PT422', 'the workspace _hookspin is reserved for Hookspin''s own events');
    end if;
    -- The cast checks the syntax and keeps every byte.
    return body::json::text;
end $$;

-- Each of these is the only statement of its request. `attended` tells the component whether some
-- run will claim the new deliveries, or whether it should make a run itself.

create or replace function hookspin.publish_one(
    workspace_id text, event_type text, payload text, idempotency_key text, ordering_key text
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    id constant uuid := hookspin.publish_standard(workspace_id, event_type, payload, idempotency_key, ordering_key);
begin
    return json_build_object('stored', id, 'attended', hookspin.is_attended());
end $$;
grant execute on function hookspin.publish_one(text, text, text, text, text) to hookspin_worker;

-- Two inserts for the whole batch cost a fraction of two for each event.
create or replace function hookspin.publish_batch(
    workspace_id text, event_types text[], payloads text[], idempotency_keys text[], ordering_keys text[]
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s'
set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off
as $$
#variable_conflict use_variable
declare
    place integer;
    ids uuid[] := '{}'::uuid[];
    stored uuid[];
    event record;
begin
    for event in
        select * from unnest(event_types, payloads, idempotency_keys, ordering_keys) with ordinality
            as given (type, payload, idempotency_key, ordering_key, place)
    loop
        place := event.place;
        event.payload := hookspin.checked_body(workspace_id, event.type, event.payload, event.idempotency_key, event.ordering_key);
        ids[place] := hookspin.new_event_id(hookspin.clock());
    end loop;

    with inserted as (
        insert into hookspin.events (id, created_at, workspace_id, contract, type, idempotency_key, ordering_key, body)
        select given.id, hookspin.id_time(given.id), workspace_id, 'standard', given.type, given.idempotency_key, given.ordering_key, given.body
        from unnest(ids, event_types, idempotency_keys, ordering_keys, payloads) as given (id, type, idempotency_key, ordering_key, body)
        on conflict do nothing
        returning events.id, events.created_at, events.type, events.ordering_key, hookspin.slots_for(events.body) as slots
    ), queued as (
        insert into hookspin.queue (
            id, event_id, subscription_id, due_at, cycle_started_at, slots, workspace_id, ordering_key, position
        )
        select owed.id, inserted.id, owed.subscription_id, inserted.created_at, inserted.created_at, inserted.slots, workspace_id,
            owed.ordering_key, hookspin.position_under(owed.ordering_key)
        -- The offset keeps the events outermost, so that positions follow their order.
        from inserted, lateral (
            select * from hookspin.fan_out(workspace_id, 'standard', inserted.id, inserted.type, inserted.ordering_key) offset 0
        ) as owed
    )
    select array(select inserted.id from inserted) into stored;

    -- What was not stored repeats a key.
    if cardinality(stored) < cardinality(ids) then
        for event in
            select * from unnest(ids, event_types, payloads, idempotency_keys, ordering_keys) with ordinality
                as given (id, type, payload, idempotency_key, ordering_key, place)
            where given.id <> all (stored)
        loop
            place := event.place;
            ids[place] := hookspin.store_event(
                workspace_id, 'standard', event.id, event.type, event.payload, event.idempotency_key, event.ordering_key
            );
        end loop;
    end if;
    return json_build_object('stored', ids, 'attended', hookspin.is_attended());
exception when sqlstate 'PT000' then
    raise exception using errcode = sqlstate, message = format('events[%s]: %s', place - 1, sqlerrm);
end $$;
grant execute on function hookspin.publish_batch(text, text[], text[], text[], text[]) to hookspin_worker;

-- Closing attempts. A worker says what happened; what follows from it is decided here.

-- Takes a JSON array in which each item tells of attempts of one claim that ended alike. A result
-- with a wrong or expired lease changes nothing. Returns the attempts that it closed.
create or replace function hookspin.record_results(results json) returns hookspin.closing[]
language plpgsql as $$
declare
    closings hookspin.closing[];
    at timestamptz;
begin
    with reported as (
        select * from json_to_recordset(results) as result (
            workspace_id text, subscription_id uuid, lease uuid, delivery_ids uuid[], durations_ms integer[],
            status smallint, failure hookspin.category, retry_after_seconds bigint, response text
        )
    ), locked as (
        select from hookspin.lanes
        where subscription_id = any (array(select distinct subscription_id from reported))
        order by subscription_id
        for no key update
    )
    select array_agg((
        delivery.ctid, delivery.id, delivery.subscription_id, delivery.leased_at, delivery.attempt_count, delivery.replay_count,
        case
            when reported.failure not in ('success', 'http_error', 'interrupted') then reported.failure
            when reported.status between 200 and 299 then 'success'
            when reported.status >= 300 then 'http_error'
            else 'protocol_error'
        end,
        reported.status, attempt.duration_ms, reported.retry_after_seconds, reported.response
    )::hookspin.closing)
    into closings
    from reported, lateral (
        select unnest(reported.delivery_ids) as delivery_id, unnest(reported.durations_ms) as duration_ms
    ) as attempt, lateral (
        select queue.ctid, queue.id, queue.subscription_id, queue.leased_at, queue.attempt_count, queue.replay_count
        from hookspin.queue
        where queue.workspace_id = reported.workspace_id and queue.id = attempt.delivery_id
            and queue.lease = reported.lease and queue.subscription_id = reported.subscription_id
            -- Evaluated once, before the first row is locked: lanes come first.
            and (select count(*) from locked) > 0
        for update of queue
    ) as delivery;

    at := hookspin.clock();
    closings := array(
        select distinct on (closing.place) closing from unnest(closings) as closing
        where closing.started_at + hookspin.lease_duration() > at
    );
    perform hookspin.close_attempts(closings, at);
    return closings;
end $$;

-- The caller holds the lanes and the rows.
create or replace function hookspin.close_attempts(closings hookspin.closing[], at timestamptz) returns void
language plpgsql as $$
declare
    revoked uuid[];
    failure hookspin.closing;
    delivered tid[];
    failures hookspin.closing[];
begin
    insert into hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status, response)
    select delivery_id, started_at, number, cycle, category, duration_ms, status,
        case when category = 'http_error' and response is not null then (
            select left(response, 1024) from hookspin.subscriptions where id = closing.subscription_id and capture_responses
        ) end
    from unnest(closings) as closing;

    revoked := array(
        select seen.id from (select distinct subscription_id as id from unnest(closings)) as seen
        where (
            select case when connection_id is not null then hookspin.stop_reason(subscriptions) end
            from hookspin.subscriptions where subscriptions.id = seen.id
        ) = 'authority_revoked'
    );
    select array_agg(place) filter (where category = 'success' and subscription_id <> all (revoked)),
        array_agg(closing) filter (where category <> 'success' or subscription_id = any (revoked))
    into delivered, failures
    from unnest(closings) as closing;

    if delivered is not null then
        perform hookspin.finish(delivered, 'delivered');
    end if;
    foreach failure in array coalesce(failures, '{}') loop
        perform hookspin.retry_or_finish(failure, at);
    end loop;
    perform hookspin.learn_from(closings, at);
end $$;

create or replace function hookspin.retry_or_finish(attempt hookspin.closing, at timestamptz) returns void
language plpgsql as $$
declare
    delivery hookspin.queue;
    subscription hookspin.subscriptions;
    contract hookspin.contracts;
    waits integer[];
    next_due_at timestamptz;
    ending hookspin.ending;
begin
    select * into delivery from hookspin.queue where ctid = attempt.place;
    select * into subscription from hookspin.subscriptions where id = attempt.subscription_id;
    select * into contract from hookspin.contracts where name = subscription.contract;
    waits := case when delivery.is_test then '{}' else coalesce(subscription.wait_seconds, contract.wait_seconds) end;
    next_due_at := case attempt.category
        when 'interrupted' then delivery.due_at
        else at + hookspin.backoff(waits, contract.jitter, delivery.cycle_attempts, attempt.retry_after_seconds)
    end;
    -- A person's request comes first, since recovery brings back what disabling cancelled.
    ending := coalesce(case when delivery.cancel_requested then 'cancel_requested'::hookspin.ending end,
        hookspin.stop_reason(subscription), case
        when not hookspin.is_retryable(contract, attempt.category, attempt.status) then 'refused'::hookspin.ending
        when delivery.cycle_attempts > cardinality(waits) then 'exhausted'
        when next_due_at > delivery.cycle_started_at + contract.cycle_limit then 'expired'
    end);

    if ending is null then
        update hookspin.queue set stage = 'waiting', due_at = next_due_at, lease = null, leased_at = null
        where ctid = attempt.place;
    else
        perform hookspin.finish(array[attempt.place], ending);
    end if;
end $$;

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
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s'
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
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
        'queued', hookspin.enqueue(subscription, owed, caller),
        'nextCursor', coalesce(owed[max_queued], examined[max_examined])
    );
end $$;
grant execute on function hookspin.recover(text, text, uuid, timestamptz, uuid) to hookspin_worker;

-- Replaying and cancelling one delivery.

-- Locks the lane of a delivery that the caller may see. The delivery may have moved on while the
-- lock was awaited, so read it afterwards.
create or replace function hookspin.lock_delivery(caller text, workspace_id text, delivery_id uuid)
returns hookspin.subscriptions
language plpgsql as $$
declare
    subscription_id constant uuid := (hookspin.get_delivery(caller, workspace_id, delivery_id) ->> 'subscriptionId')::uuid;
begin
    if (select state = 'deleted' from hookspin.subscriptions where id = subscription_id) then
        perform hookspin.refuse('PT409', 'this delivery''s subscription was deleted');
    end if;
    return hookspin.lock_subscription(workspace_id, subscription_id);
end $$;

create or replace function hookspin.require_deliverable(subscription hookspin.subscriptions) returns void
language plpgsql as $$
declare
    reason constant hookspin.ending := hookspin.stop_reason(subscription);
begin
    if reason = 'authority_revoked' then
        perform hookspin.refuse('PT409', 'the subscription''s connection is no longer authorised');
    elsif reason is not null then
        perform hookspin.refuse('PT409', 'the subscription is disabled: enable it first');
    end if;
end $$;

-- Gives a finished delivery a new cycle. The caller holds the subscription's lane.
create or replace function hookspin.replay(subscription hookspin.subscriptions, delivery_id uuid, requested_by text)
returns void
language plpgsql as $$
declare
    delivery constant json := hookspin.get_delivery('api', subscription.workspace_id, delivery_id);
begin
    if delivery ->> 'finishedAt' is null then
        perform hookspin.refuse('PT409', format('the delivery is %s, and only a finished one can be replayed', delivery ->> 'state'));
    elsif subscription.contract = 'hermes' and delivery ->> 'state' <> 'failed' then
        perform hookspin.refuse('PT409', 'under the hermes contract only a failed delivery can be replayed');
    end if;
    perform hookspin.require_deliverable(subscription);
    if hookspin.enqueue(subscription, array[(delivery ->> 'eventId')::uuid], requested_by) = 0 then
        perform hookspin.refuse('PT404', 'this delivery''s event has just been pruned');
    end if;
end $$;

create or replace function hookspin.replay_delivery(caller text, workspace_id text, delivery_id uuid) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set enable_seqscan = off
as $$
declare
    subscription constant hookspin.subscriptions := hookspin.lock_delivery(caller, workspace_id, delivery_id);
begin
    if caller = 'operator' and subscription.contract = 'hermes' then
        perform hookspin.refuse('PT403', 'an operator cannot replay a hermes delivery: ask an admin of its workspace');
    end if;
    perform hookspin.replay(subscription, delivery_id, caller);
    return hookspin.get_delivery(caller, workspace_id, delivery_id);
end $$;
grant execute on function hookspin.replay_delivery(text, text, uuid) to hookspin_worker;

-- An attempt under way cannot be recalled, so its result is still recorded, and ends the delivery.
create or replace function hookspin.cancel_delivery(caller text, workspace_id text, delivery_id uuid) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set enable_seqscan = off
as $$
#variable_conflict use_variable
declare
    delivery json;
begin
    perform hookspin.lock_delivery(caller, workspace_id, delivery_id);
    if hookspin.finish_deliveries(workspace_id, array[delivery_id], 'cancel_requested') = 0 then
        update hookspin.queue set cancel_requested = true where queue.workspace_id = workspace_id and queue.id = delivery_id;
    end if;
    delivery := hookspin.get_delivery(caller, workspace_id, delivery_id);
    if delivery ->> 'reason' <> 'cancel_requested' then
        perform hookspin.refuse('PT409', format('the delivery has already finished as %s', delivery ->> 'state'));
    end if;
    return delivery;
end $$;
grant execute on function hookspin.cancel_delivery(text, text, uuid) to hookspin_worker;

-- Retention is off until an operator sets it. Runs then call prune() about once a second, and it
-- walks the workspaces in order, one batch a call, with a rest between walks.

create or replace function hookspin.get_retention() returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
    return (select json_build_object('days', days) from hookspin.retention);
end $$;
grant execute on function hookspin.get_retention() to hookspin_worker;

create or replace function hookspin.set_retention(days integer) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
begin
    if days not between 1 and 36500 then
        perform hookspin.refuse('PT422', 'days must be from 1 to 36500, or null to keep everything');
    end if;
    update hookspin.retention
    set days = set_retention.days, after_workspace_id = default, after_event_id = default, next_walk_at = default
    where only_row;
    return hookspin.get_retention();
end $$;
grant execute on function hookspin.set_retention(integer) to hookspin_worker;

-- The next events older than `before` after a place in the walk. `place` comes back null at its end.
create or replace function hookspin.next_old_events(before uuid, inout place hookspin.event_key, out keys hookspin.event_key[])
language plpgsql stable as $$
declare
    max_events constant integer := 500;
begin
    keys := '{}';
    for _visit in 1..100 loop
        keys := keys || array(
            select (workspace_id, id)::hookspin.event_key from hookspin.events
            where workspace_id = place.workspace_id and id > place.id and id < before
            order by id limit max_events - cardinality(keys)
        );
        if cardinality(keys) = max_events then
            place := keys[max_events];
            return;
        end if;
        select workspace_id, hookspin.first_id_at('-infinity') into place from hookspin.events
        where workspace_id > place.workspace_id
        order by workspace_id limit 1;
        exit when not found;
    end loop;
end $$;

-- What is not an event's, and so is looked at once a walk.
create or replace function hookspin.prune_leftovers(cutoff timestamptz) returns void
language plpgsql as $$
begin
    perform hookspin.forget_subscriptions(array(
        select id from hookspin.subscriptions
        where state = 'deleted' and case when updated_at < cutoff then
            (hookspin.scan_by_subscription(workspace_id, id, null, hookspin.first_id_at('infinity'), 1)).ids = '{}'
        end
        limit 500
    ));
    delete from hookspin.activity where ctid = any (array(
        select ctid from hookspin.activity where minute < cutoff limit 5000 for update skip locked
    ));
end $$;

-- Returns how many events it deleted.
create or replace function hookspin.prune() returns integer
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
declare
    at constant timestamptz := hookspin.clock();
    setting hookspin.retention;
    cutoff timestamptz;
    batch record;
    result record;
    place hookspin.event_key;
begin
    select * into setting from hookspin.retention where days is not null and next_walk_at <= at for update skip locked;
    if not found then
        return 0;
    end if;
    cutoff := at - setting.days * interval '24 hours';
    batch := hookspin.next_old_events(hookspin.first_id_at(cutoff), (setting.after_workspace_id, setting.after_event_id));
    result := hookspin.forget_events(batch.keys, cutoff);
    place := case when result.handled < cardinality(batch.keys) then batch.keys[result.handled] else batch.place end;

    if place.workspace_id is null then
        perform hookspin.prune_leftovers(cutoff);
        update hookspin.retention
        set after_workspace_id = default, after_event_id = default, next_walk_at = at + interval '5 minutes'
        where only_row;
    else
        update hookspin.retention set after_workspace_id = place.workspace_id, after_event_id = place.id where only_row;
    end if;
    return result.forgotten;
end $$;

-- Turns a table's changes into events. Its arguments are the event types' prefix, the column that
-- holds the workspace id (or `=` and a fixed id), and the columns to send, the row's key first.
--
-- It runs with the writer's rights, because turning a row into JSON can call a cast that the
-- table's owner wrote. That is also why it raises its own errors.
create or replace function hookspin.publish_row_change() returns trigger
language plpgsql set search_path = pg_catalog, pg_temp set timezone = 'UTC' set extra_float_digits = 1 as $$
declare
    prefix constant text := btrim(tg_argv[0]);
    workspace_source constant text := btrim(tg_argv[1]);
    fixed_workspace constant text := substring(workspace_source, '^=\s*(.+)');
    sent_columns constant text[] := regexp_split_to_array(btrim(array_to_string(tg_argv[2:], ',')), '\s*,\s*');
    old_row constant jsonb := to_jsonb(old);
    new_row constant jsonb := to_jsonb(new);
    old_workspace constant text := case when tg_op <> 'INSERT' then coalesce(fixed_workspace, old_row ->> workspace_source) end;
    new_workspace constant text := case when tg_op <> 'DELETE' then coalesce(fixed_workspace, new_row ->> workspace_source) end;
    unknown_column text;
    old_data jsonb;
    new_data jsonb;
    change record;
begin
    if tg_when <> 'AFTER' or tg_level <> 'ROW' or tg_nargs < 3 then
        raise exception 'trigger % must be AFTER ... FOR EACH ROW, and name an event prefix, the workspace column and the columns to send',
            tg_name using errcode = 'PT422';
    end if;
    select name into unknown_column
    from unnest(sent_columns || case when fixed_workspace is null then workspace_source end) as name
    where not coalesce(new_row, old_row) ? name;
    if found then
        raise exception 'trigger % names the column "%", which % does not have', tg_name, unknown_column, tg_table_name
            using errcode = 'PT422';
    end if;
    select jsonb_object_agg(name, old_row -> name), jsonb_object_agg(name, new_row -> name) into old_data, new_data
    from unnest(sent_columns) as name;

    -- A row that changes workspace is deleted from one and created in the other, so that neither
    -- sees the other's values.
    for change in
        select old_workspace as workspace, prefix || '.deleted' as type, old_data as data, null::jsonb as previous
        where old_workspace is not null and old_workspace is distinct from new_workspace
        union all
        select new_workspace, prefix || '.created', new_data, null
        where new_workspace is not null and old_workspace is distinct from new_workspace
        union all
        select new_workspace, prefix || '.updated', new_data, old_data
        where old_workspace = new_workspace and old_data <> new_data
    loop
        perform hookspin.publish(
            change.workspace, change.type, to_jsonb(change) - 'workspace',
            -- A hash fits the limits of a key, whatever the column holds.
            ordering_key => encode(sha256(convert_to(prefix || (change.data -> sent_columns[1])::text, 'UTF8')), 'hex')
        );
    end loop;
    return null;
end $$;
grant execute on function hookspin.publish_row_change() to hookspin_publisher;

-- The automcp contract's envelope: metadata about a run or an approval.
create or replace function hookspin.publish_run_event(
    workspace_id anycompatible, event_type text, app_id uuid, subject_id uuid, resource_version numeric, state text,
    idempotency_key text default null
) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    event_types constant text[] := '{run.state_changed, run.completed, run.failed, run.outcome_unknown, approval.required}'::text[];
    workspace constant text := concat(workspace_id);
    event_id constant uuid := hookspin.new_event_id(hookspin.clock());
    body text;
begin
    if (event_type = any (event_types)) is not true then
        perform hookspin.refuse('PT422', 'a run event''s type must be one of ' || array_to_string(event_types, ', '));
    end if;
    perform hookspin.require_argument('app_id', app_id);
    perform hookspin.require_argument('subject_id', subject_id);
    -- The upper bound is that of protobuf's uint64.
    if (resource_version between 0 and 18446744073709551615 and resource_version = trunc(resource_version)) is not true then
        perform hookspin.refuse('PT422', 'the resource version must be a whole number from 0 to 18446744073709551615');
    end if;
    if (state collate "C" ~ '^[A-Z][A-Z0-9_]{0,63}$') is not true then
        perform hookspin.refuse('PT422', 'the state must be an enum name of up to 64 characters, such as RUN_STATE_SUCCEEDED');
    end if;

    select to_json(envelope) into body from (
        select event_id as id, event_type as type, 1 as version, hookspin.utc_text(hookspin.id_time(event_id)) as "createdAt",
            hookspin.envelope_workspace(workspace) as "workspaceId", app_id as "appId", subject_id as "subjectId",
            trunc(resource_version)::text as "resourceVersion", state
    ) as envelope;
    return hookspin.store_envelope(workspace, 'automcp', event_id, event_type, body, '{id, createdAt}', idempotency_key);
end $$;
grant execute on function hookspin.publish_run_event to hookspin_publisher, hookspin_worker;

-- A run is one call of the component: start_run, any number of exchanges, end_run.

create or replace function hookspin.require_sealing_keys(key_ids text[]) returns void
language plpgsql as $$
begin
    if not key_ids @> array(select id from hookspin.sealing_keys) or key_ids is null then
        perform hookspin.refuse('PT503',
            'the sealing_key variable lacks a key that this ledger''s secrets are sealed with: add it to the list');
    end if;
end $$;

-- A worker that could not send what it claimed must not spend attempts.
create or replace function hookspin.require_fit_worker(schema_version integer, key_ids text[]) returns void
language plpgsql as $$
declare
    installed constant integer := (select max(version) from hookspin.migrations);
begin
    if installed is distinct from schema_version then
        perform hookspin.refuse('PT503', format(
            'the ledger''s schema is version %s and this component knows version %s: %s', installed, schema_version,
            case when installed < schema_version then 'run `hookspin migrate`' else 'deploy the newer component' end
        ));
    end if;
    perform hookspin.require_sealing_keys(key_ids);
end $$;

-- A run that was killed never says so; it only stops being seen.
create or replace function hookspin.is_claiming(run hookspin.runs, at timestamptz) returns boolean
language sql stable as $$
    select run.ended_at is null and run.claiming_until > at and run.seen_at > at - interval '3 seconds'
$$;

create or replace function hookspin.is_attended() returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return exists (select from hookspin.runs where hookspin.is_claiming(runs, at));
end $$;

create or replace function hookspin.run_status() returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return (
        select json_build_object(
            'claiming', count(*),
            'saturated', count(*) filter (where saturated_at > at - interval '500 milliseconds'),
            'claiming_seconds', coalesce(extract(epoch from max(claiming_until) - at), 0),
            'last_run', (
                select to_json(latest) from (
                    select started_at, seen_at, ended_at, claimed, succeeded, failed
                    from hookspin.runs order by seen_at desc limit 1
                ) as latest
            )
        )
        from hookspin.runs where hookspin.is_claiming(runs, at)
    );
end $$;
grant execute on function hookspin.run_status() to hookspin_worker;

-- Moves the counts of runs that are over into activity and totals.
create or replace function hookspin.fold_old_runs(at timestamptz) returns void
language plpgsql as $$
begin
    with gone as (
        delete from hookspin.runs where id = any (array(
            select id from hookspin.runs where ended_at is not null or seen_at < at - interval '5 minutes'
            for update skip locked
        ))
        returning *
    ), minutes as (
        select date_trunc('minute', started_at) as minute,
            sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms
        from gone where succeeded + failed > 0 group by 1
    ), charted as (
        insert into hookspin.activity select * from minutes
        on conflict (minute) do update set
            succeeded = activity.succeeded + excluded.succeeded,
            failed = activity.failed + excluded.failed,
            duration_ms = activity.duration_ms + excluded.duration_ms
    )
    update hookspin.totals set
        succeeded = totals.succeeded + sums.succeeded,
        failed = totals.failed + sums.failed,
        duration_ms = totals.duration_ms + sums.duration_ms
    from (select sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms from minutes) as sums
    where sums.succeeded is not null;
end $$;

-- Registers a run that can start attempts of up to max_budget_ms, a figure that falls as its time
-- passes, and that will go on looking for work for linger_ms if that allows. Returns its id and the
-- longest budget of any contract; the id is null when the run was not wanted after all.
create or replace function hookspin.start_run(
    schema_version integer, key_ids text[], max_budget_ms integer, linger_ms integer, only_if_unattended boolean default false
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    run_id uuid;
    at timestamptz;
    longest_budget_ms integer;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    select max(budget_ms) into longest_budget_ms from hookspin.contracts;
    -- One starter at a time: a crowd of publishers makes one run, and folding cannot deadlock.
    perform pg_advisory_xact_lock(hashtext('hookspin.start_run'));
    if not (only_if_unattended and hookspin.is_attended()) then
        at := hookspin.clock();
        -- Taking over the last run's place keeps the turns fair across runs.
        insert into hookspin.runs (id, started_at, seen_at, claiming_until, turn)
        values (
            gen_random_uuid(), at, at,
            -- The margin covers a publisher that sees this run just before it commits.
            at + (least(linger_ms, max_budget_ms - longest_budget_ms) - 250) * interval '1 millisecond',
            coalesce((select turn from hookspin.runs order by seen_at desc limit 1), '{}')
        )
        returning id into run_id;
        perform hookspin.fold_old_runs(at);
    end if;
    return json_build_object('id', run_id, 'longest_budget_ms', longest_budget_ms);
end $$;
grant execute on function hookspin.start_run(integer, text[], integer, integer, boolean) to hookspin_worker;

create or replace function hookspin.end_run(run_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
begin
    update hookspin.runs set ended_at = hookspin.clock(), seen_at = hookspin.clock() where id = run_id;
end $$;
grant execute on function hookspin.end_run(uuid) to hookspin_worker;

-- Housekeeping is a transaction of its own, so that it never lengthens one that holds lanes.
-- Returns whether more is due.
create or replace function hookspin.tidy() returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '1s' as $$
begin
    perform hookspin.prune();
    return exists (select from hookspin.retention where days is not null and next_walk_at <= hookspin.clock());
end $$;
grant execute on function hookspin.tidy() to hookspin_worker;

-- Signing secrets and sealing keys. `key_ids` are the component's sealing keys, and the first of
-- them sealed whatever comes with the call.

-- A component with the wrong key is refused here, since what it sealed would stop every other run.
create or replace function hookspin.use_sealing_key(key_ids text[]) returns void
language plpgsql as $$
begin
    perform hookspin.require_sealing_keys(key_ids);
    -- The lock keeps the key from being retired before this transaction's value can be seen.
    loop
        perform from hookspin.sealing_keys where id = key_ids[1] for key share;
        exit when found;
        insert into hookspin.sealing_keys (id) values (key_ids[1]) on conflict do nothing;
    end loop;
end $$;

create or replace function hookspin.add_secret(subscription_id uuid, sealed_secret text, key_ids text[]) returns void
language plpgsql as $$
begin
    perform hookspin.use_sealing_key(key_ids);
    insert into hookspin.secrets (subscription_id, sealed) values (subscription_id, sealed_secret);
end $$;

-- The lane must be locked. Earlier secrets keep the grace that they were promised.
create or replace function hookspin.replace_secret(
    subscription hookspin.subscriptions, sealed_secret text, key_ids text[], grace_seconds integer default null
) returns void
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    contract hookspin.contracts;
    grace interval;
begin
    select * into contract from hookspin.contracts where name = subscription.contract;
    grace := coalesce(make_interval(secs => grace_seconds), contract.rotation_grace);
    if not contract.self_service and grace <> contract.rotation_grace then
        perform hookspin.refuse('PT422', format('the %s contract has a fixed grace: leave out graceSeconds', contract.name));
    elsif grace_seconds not between 0 and 2592000 then
        perform hookspin.refuse('PT422', 'graceSeconds must be from 0 to 2,592,000 (30 days)');
    end if;

    update hookspin.secrets set expires_at = at + grace where subscription_id = subscription.id and expires_at is null;
    delete from hookspin.secrets where subscription_id = subscription.id and coalesce(expires_at <= at, false);
    if (select count(*) from hookspin.secrets where subscription_id = subscription.id) >= 5 then
        perform hookspin.refuse('PT409', 'five secrets already sign for this subscription: wait until one expires');
    end if;
    perform hookspin.add_secret(subscription.id, sealed_secret, key_ids);
end $$;

create or replace function hookspin.rotate_secret(
    workspace_id text, id uuid, caller text, sealed_secret text, key_ids text[], grace_seconds integer
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
begin
    perform hookspin.replace_secret(
        hookspin.lock_own_subscription(workspace_id, id, caller), sealed_secret, key_ids, grace_seconds);
end $$;
grant execute on function hookspin.rotate_secret(text, uuid, text, text, text[], integer) to hookspin_worker;

create or replace function hookspin.sealed_with(key_id text, how_many integer)
returns table (subscription_id uuid, purpose text, sealed text)
language sql stable as $$
    (select subscription_id, 'secret', sealed from hookspin.secrets where split_part(sealed, '.', 1) = key_id limit how_many)
    union all
    (select id, 'headers', sealed_headers from hookspin.subscriptions
        where sealed_headers is not null and split_part(sealed_headers, '.', 1) = key_id limit how_many)
$$;

-- One batch of the values that are sealed with a key other than the first.
create or replace function hookspin.list_stale_seals(key_ids text[]) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
begin
    perform hookspin.require_sealing_keys(key_ids);
    return to_json(array(
        select json_build_object(
            'subscription_id', stale.subscription_id, 'purpose', stale.purpose, 'sealed', stale.sealed,
            'workspace_id', (select workspace_id from hookspin.subscriptions where id = stale.subscription_id)
        )
        from hookspin.sealing_keys, hookspin.sealed_with(sealing_keys.id, 250) as stale
        where sealing_keys.id <> key_ids[1]
    ));
end $$;
grant execute on function hookspin.list_stale_seals(text[]) to hookspin_worker;

-- Swaps each value that is still the one that was listed, and forgets keys that nothing uses.
-- It skips a busy subscription, which a later batch takes.
create or replace function hookspin.reseal(key_ids text[], changes jsonb) returns json
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set enable_seqscan = off set jit = off
as $$
declare
    change record;
    old_key text;
    resealed integer := 0;
begin
    perform hookspin.use_sealing_key(key_ids);
    for change in select * from jsonb_to_recordset(changes) as (subscription_id uuid, before text, after text) loop
        perform from hookspin.lanes where subscription_id = change.subscription_id for no key update skip locked;
        continue when not found;
        update hookspin.secrets set sealed = change.after where subscription_id = change.subscription_id and sealed = change.before;
        if not found then
            update hookspin.subscriptions set sealed_headers = change.after
            where id = change.subscription_id and sealed_headers = change.before;
        end if;
        resealed := resealed + found::integer;
    end loop;

    for old_key in select id from hookspin.sealing_keys where id <> key_ids[1] for update skip locked loop
        delete from hookspin.sealing_keys where id = old_key and not exists (select from hookspin.sealed_with(old_key, 1));
    end loop;
    return json_build_object('resealed', resealed, 'done', not exists (select from hookspin.sealing_keys where id <> key_ids[1]));
end $$;
grant execute on function hookspin.reseal(text[], jsonb) to hookspin_worker;

create or replace function hookspin.check_health(schema_version integer, key_ids text[]) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    return json_build_object('backlog', hookspin.backlog(), 'last_run', hookspin.run_status() -> 'last_run');
end $$;
grant execute on function hookspin.check_health(integer, text[]) to hookspin_worker;

-- Hookspin's own events tell of every tenant, so no tenant's token may name their workspace.
create or replace function hookspin.check_tenant(workspace_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(workspace_id);
    if workspace_id = hookspin.own_workspace() then
        perform hookspin.refuse('PT422', 'there are no tokens for _hookspin, which holds events about every workspace');
    end if;
end $$;
grant execute on function hookspin.check_tenant(text) to hookspin_worker;

-- The API's view of subscriptions. `caller` is api, operator or workspace: an operator sees only a
-- URL's origin, and a workspace token only the self-service contracts.

create or replace function hookspin.subscription_json(subscription hookspin.subscriptions, caller text) returns json
language plpgsql as $$
declare
    lane hookspin.lanes;
begin
    select * into lane from hookspin.lanes where subscription_id = subscription.id;
    return json_build_object(
        'id', subscription.id,
        'workspaceId', subscription.workspace_id,
        'contract', subscription.contract,
        'url', case caller when 'operator' then hookspin.origin_of(subscription.url) else subscription.url end,
        'description', subscription.description,
        'state', subscription.state,
        'disabledReason', subscription.disabled_reason,
        'eventTypes', subscription.event_types,
        'ordered', subscription.ordered,
        'headerNames', subscription.header_names,
        'retrySchedule', subscription.wait_seconds,
        'rateLimit', case when subscription.rate_count is not null then
            json_build_object('count', subscription.rate_count, 'perSeconds', subscription.rate_seconds)
        end,
        'maxInFlight', subscription.max_in_flight,
        'captureResponses', subscription.capture_responses,
        'failingSince', lane.failing_since,
        'nextProbeAt', case when subscription.state = 'active' then lane.probe_at end,
        'createdAt', subscription.created_at,
        'updatedAt', subscription.updated_at
    );
end $$;

-- What a caller may not see does not exist for it.
create or replace function hookspin.find_subscription(workspace_id text, id uuid, caller text)
returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    select * into subscription from hookspin.subscriptions where subscriptions.id = id;
    if not found or subscription.workspace_id <> workspace_id or subscription.state = 'deleted'
        or not hookspin.may_see(caller, subscription.contract)
    then
        perform hookspin.refuse('PT404', 'there is no such subscription in this workspace');
    end if;
    return subscription;
end $$;

create or replace function hookspin.lock_own_subscription(workspace_id text, id uuid, caller text)
returns hookspin.subscriptions
language plpgsql as $$
begin
    perform hookspin.find_subscription(workspace_id, id, caller);
    return hookspin.lock_subscription(workspace_id, id);
end $$;

create or replace function hookspin.get_subscription(workspace_id text, id uuid, caller text) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    return hookspin.subscription_json(hookspin.find_subscription(workspace_id, id, caller), caller);
end $$;
grant execute on function hookspin.get_subscription(text, uuid, text) to hookspin_worker;

create or replace function hookspin.list_subscriptions(
    workspace_id text, caller text, before_time timestamptz, before_id uuid, how_many integer
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_sort = off set jit = off as $$
#variable_conflict use_variable
declare
    visible constant text[] := array(select name from hookspin.contracts where hookspin.may_see(caller, name));
begin
    return to_json(array(
        select hookspin.subscription_json(listed, caller) from hookspin.subscriptions as listed
        where listed.workspace_id = workspace_id and listed.state <> 'deleted' and listed.contract = any (visible)
            and (listed.created_at, listed.id) < (coalesce(before_time, 'infinity'), before_id)
        order by listed.created_at desc, listed.id desc
        limit how_many
    ));
end $$;
grant execute on function hookspin.list_subscriptions(text, text, timestamptz, uuid, integer) to hookspin_worker;

create or replace function hookspin.insert_subscription(
    workspace_id text, contract text, settings jsonb, sealed_secret text, key_ids text[],
    connection_id uuid default null, agent_id uuid default null
) returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    perform hookspin.check_workspace_id(workspace_id);
    -- Creators take turns, so that the limit holds. It also bounds what counting can cost.
    perform pg_advisory_xact_lock(hashtext('hookspin.insert_subscription'), hashtext(workspace_id));
    if (select count(*) from hookspin.subscriptions as others
        where others.workspace_id = workspace_id and others.state <> 'deleted') >= 10000
    then
        perform hookspin.refuse('PT409', 'a workspace may have at most 10,000 subscriptions: delete one first');
    end if;

    subscription.contract := contract;
    subscription := hookspin.with_settings(subscription,
        '{"description": "", "ordered": false, "captureResponses": false, "headerNames": []}' || settings);
    insert into hookspin.subscriptions (
        workspace_id, contract, connection_id, agent_id, created_at, updated_at,
        url, description, event_types, ordered, wait_seconds, max_in_flight, rate_count, rate_seconds,
        capture_responses, sealed_headers, header_names
    ) values (
        workspace_id, contract, connection_id, agent_id, subscription.updated_at, subscription.updated_at,
        subscription.url, subscription.description, subscription.event_types, subscription.ordered,
        subscription.wait_seconds, subscription.max_in_flight, subscription.rate_count, subscription.rate_seconds,
        subscription.capture_responses, subscription.sealed_headers, subscription.header_names
    )
    returning * into subscription;
    perform hookspin.add_secret(subscription.id, sealed_secret, key_ids);
    return subscription;
end $$;

create or replace function hookspin.create_subscription(
    workspace_id text, caller text, contract text, settings jsonb, sealed_secret text, key_ids text[]
) returns json
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set enable_seqscan = off set jit = off
as $$
declare
    broken text;
begin
    if not hookspin.may_see(caller, contract) then
        perform hookspin.refuse('PT403', 'a workspace token can only create subscriptions of the standard contract');
    elsif contract = 'hermes' then
        perform hookspin.refuse_unprovisioned();
    end if;
    return hookspin.subscription_json(
        hookspin.insert_subscription(workspace_id, contract, settings, sealed_secret, key_ids), caller);
exception when check_violation then
    get stacked diagnostics broken = constraint_name;
    raise exception using errcode = 'PT422', message = hookspin.explain_bound(broken);
end $$;
grant execute on function hookspin.create_subscription(text, text, text, jsonb, text, text[]) to hookspin_worker;

-- The lane must be locked.
create or replace function hookspin.save_settings(subscription hookspin.subscriptions, settings jsonb)
returns hookspin.subscriptions
language plpgsql as $$
declare
    changed hookspin.subscriptions := hookspin.with_settings(subscription, settings);
begin
    update hookspin.subscriptions set
        url = changed.url, description = changed.description, event_types = changed.event_types,
        ordered = changed.ordered, wait_seconds = changed.wait_seconds, max_in_flight = changed.max_in_flight,
        rate_count = changed.rate_count, rate_seconds = changed.rate_seconds,
        capture_responses = changed.capture_responses, sealed_headers = changed.sealed_headers,
        header_names = changed.header_names, updated_at = changed.updated_at
    where id = subscription.id
    returning * into changed;
    if changed.url <> subscription.url then
        perform hookspin.reset_lane(subscription.id);
    end if;
    return changed;
end $$;

create or replace function hookspin.update_subscription(
    workspace_id text, id uuid, caller text, settings jsonb, key_ids text[]
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    subscription constant hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, id, caller);
    broken text;
begin
    if subscription.connection_id is not null and settings ->> 'url' <> subscription.url then
        perform hookspin.refuse_unprovisioned();
    end if;
    if settings ->> 'sealedHeaders' is not null then
        perform hookspin.use_sealing_key(key_ids);
    end if;
    return hookspin.subscription_json(hookspin.save_settings(subscription, settings), caller);
exception when check_violation then
    get stacked diagnostics broken = constraint_name;
    raise exception using errcode = 'PT422', message = hookspin.explain_bound(broken);
end $$;
grant execute on function hookspin.update_subscription(text, uuid, text, jsonb, text[]) to hookspin_worker;

-- Pauses, resumes, disables or deletes. The next claim holds, releases or cancels what is queued.
create or replace function hookspin.set_subscription_state(
    workspace_id text, id uuid, caller text, state hookspin.subscription_state
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, id, caller);
    at constant timestamptz := hookspin.clock();
begin
    if state <> subscription.state then
        update hookspin.subscriptions set
            state = state, updated_at = at,
            disabled_reason = case when state = 'disabled' then 'requested' end,
            disabled_at = case when state = 'disabled' then at end,
            sealed_headers = case when state <> 'deleted' then subscriptions.sealed_headers end
        where subscriptions.id = id
        returning * into subscription;
    end if;
    if state = 'active' then
        perform hookspin.reset_lane(id);
    elsif state = 'deleted' then
        delete from hookspin.secrets where secrets.subscription_id = id;
    end if;
    return hookspin.subscription_json(subscription, caller);
end $$;
grant execute on function
    hookspin.set_subscription_state(text, uuid, text, hookspin.subscription_state) to hookspin_worker;

create or replace function hookspin.get_test_result(delivery_id uuid) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
    return (
        select json_build_object(
            'deliveryId', delivery_id, 'succeeded', category = 'success',
            'category', category, 'status', status, 'durationMs', duration_ms
        )
        from hookspin.attempts where attempts.delivery_id = delivery_id and attempts.number = 1
    );
end $$;
grant execute on function hookspin.get_test_result(uuid) to hookspin_worker;

-- A subscription's settings arrive as a JSON object with the API's names. A name that is absent
-- keeps its value, and null restores the default.

create or replace function hookspin.text_array(list jsonb) returns text[]
language sql immutable as $$
    select case when jsonb_typeof(list) = 'array' then array(select jsonb_array_elements_text(list)) end
$$;

-- The subscription as it would be with these settings, checked against its contract.
create or replace function hookspin.with_settings(subscription hookspin.subscriptions, settings jsonb)
returns hookspin.subscriptions
language plpgsql as $$
begin
    subscription.updated_at := hookspin.clock();
    subscription.url := coalesce(settings ->> 'url', subscription.url);
    subscription.description := coalesce(settings ->> 'description', subscription.description);
    subscription.ordered := coalesce((settings ->> 'ordered')::boolean, subscription.ordered);
    subscription.capture_responses := coalesce((settings ->> 'captureResponses')::boolean, subscription.capture_responses);
    if settings ? 'eventTypes' then
        subscription.event_types := hookspin.checked_filter(hookspin.text_array(settings -> 'eventTypes'));
    end if;
    if settings ? 'retrySchedule' then
        subscription.wait_seconds := hookspin.text_array(settings -> 'retrySchedule')::integer[];
    end if;
    if settings ? 'maxInFlight' then
        subscription.max_in_flight := (settings ->> 'maxInFlight')::integer;
    end if;
    if settings ? 'rateLimit' then
        subscription.rate_count := (settings #>> '{rateLimit, count}')::integer;
        subscription.rate_seconds := (settings #>> '{rateLimit, perSeconds}')::integer;
    end if;
    if settings ? 'headerNames' then
        subscription.header_names := hookspin.text_array(settings -> 'headerNames');
        subscription.sealed_headers := settings ->> 'sealedHeaders';
    end if;
    perform hookspin.check_settings(subscription);
    return subscription;
end $$;

create or replace function hookspin.checked_filter(event_types text[]) returns text[]
language plpgsql as $$
declare
    trimmed constant text[] := array(select btrim(pattern, E' \t\r\n') from unnest(event_types) as pattern);
begin
    if event_types is null then
        return null;
    elsif cardinality(event_types) not between 1 and 250 then
        perform hookspin.refuse('PT422', 'eventTypes must list 1 to 250 types, or be null for every type');
    elsif exists (
        select from unnest(trimmed) as pattern
        where pattern collate "C" !~ '^[A-Za-z0-9_*][A-Za-z0-9_.:/*-]*$' or octet_length(pattern) > 255
    ) then
        perform hookspin.refuse('PT422',
            'each of eventTypes must be 1 to 255 letters, digits and _ . : / -, with * as a wildcard, such as invoice.*');
    end if;
    return trimmed;
end $$;

create or replace function hookspin.check_settings(subscription hookspin.subscriptions) returns void
language plpgsql as $$
declare
    contract hookspin.contracts;
    self_service_setting constant text := case
        when subscription.ordered then 'ordered'
        when subscription.wait_seconds is not null then 'retrySchedule'
        when subscription.sealed_headers is not null then 'headers'
        when subscription.capture_responses then 'captureResponses'
    end;
begin
    select * into contract from hookspin.contracts where name = subscription.contract;
    if not contract.self_service and self_service_setting is not null then
        perform hookspin.refuse('PT422', format('the %s contract does not allow %s', contract.name, self_service_setting));
    elsif subscription.max_in_flight > contract.max_in_flight then
        perform hookspin.refuse('PT422',
            format('maxInFlight can be at most %s under the %s contract', contract.max_in_flight, contract.name));
    elsif length(subscription.description) > 1000 then
        perform hookspin.refuse('PT422', 'description can be at most 1,000 characters');
    end if;
end $$;

-- The table's constraints hold the bounds. This says each in the API's words.
create or replace function hookspin.explain_bound(constraint_name text) returns text
language sql immutable as $$
    select case constraint_name
        when 'rate_within_bounds' then 'rateLimit takes a count from 1 to 1,000,000 and perSeconds from 1 to 3,600'
        when 'in_flight_within_bounds' then 'maxInFlight must be from 1 to 1,000'
        when 'schedule_within_bounds' then 'retrySchedule takes at most 24 waits, each from 1 to 86,400 seconds'
        else 'the subscription breaks the rule ' || constraint_name
    end
$$;

-- Provisioning checks the connection and names an admin, so no other route may stand in for it.
create or replace function hookspin.refuse_unprovisioned() returns void
language sql as $$
    select hookspin.refuse('PT422',
        'a hermes subscription is made, and its URL changed, by PUT /v1/workspaces/{workspace}/connections/{connectionId}/subscription')
$$;

-- What time alone brings about. None of it waits for a lock.

-- Makes retries that have come due visible to claims, and returns whether there may be more. This
-- changes nothing that a lane guards, so one busy lane does not hold up the others' retries.
create or replace function hookspin.wake_due_retries() returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    due constant tid[] := array(
        select ctid from hookspin.queue where stage = 'waiting' and due_at <= at order by due_at
        limit hookspin.batch_size() for update skip locked
    );
begin
    if cardinality(due) > 0 then
        update hookspin.queue set stage = 'ready' where ctid = any (due);
    end if;
    return cardinality(due) = hookspin.batch_size();
end $$;

-- Closes the attempts whose leases have expired. Returns them.
create or replace function hookspin.recover_expired_leases() returns hookspin.closing[]
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    expired constant tid[] := array(
        select ctid from hookspin.queue where stage = 'leased' and leased_at <= at - hookspin.lease_duration()
        order by leased_at
    );
    locked_lanes uuid[];
    closings hookspin.closing[];
begin
    if cardinality(expired) = 0 then
        return array[]::hookspin.closing[];
    end if;
    locked_lanes := array(
        select subscription_id from hookspin.lanes
        where subscription_id = any (array(select distinct subscription_id from hookspin.queue where ctid = any (expired)))
        for no key update skip locked
    );
    -- They were seen without a lock, so the condition is checked again.
    closings := array(
        select (ctid, id, subscription_id, leased_at, attempt_count, replay_count, 'interrupted', null, null, null, null)::hookspin.closing
        from hookspin.queue
        where ctid = any (expired) and leased_at <= at - hookspin.lease_duration()
            and array_position(locked_lanes, subscription_id) is not null
        for update skip locked
    );
    perform hookspin.close_attempts(closings, at);
    return closings;
end $$;

create or replace function hookspin.destroy_expired_secrets() returns void
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    delete from hookspin.secrets where ctid = any (array(
        select ctid from hookspin.secrets where expires_at <= at limit hookspin.batch_size() for update skip locked
    ));
end $$;

-- The hermes contract's envelope: which task changed and who changed it.

create or replace function hookspin.task_event_types() returns text[]
language sql immutable as $$
    select '{task.assigned, task.updated, task.comment_added, task.completed, task.run_blocked}'::text[]
$$;

-- `new_status` is the status that the operation moved the task to, and `executor_id` the executor
-- that it left the task with.
create or replace function hookspin.task_event_type(operation text, new_status text default null, executor_id uuid default null)
returns text
language sql immutable as $$
    select case
        when operation = 'claim' or (operation = 'intervene' and executor_id is not null) then 'task.assigned'
        when operation = 'comment' then 'task.comment_added'
        when new_status in ('completed', 'done') then 'task.completed'
        when new_status = 'blocked' then 'task.run_blocked'
        else 'task.updated'
    end
$$;
grant execute on function hookspin.task_event_type to hookspin_publisher;

-- `actor_id` and `connection_id` say who acted. `executor_id` only chooses the recipients.
create or replace function hookspin.publish_task_event(
    workspace_id anycompatible, event_type text, task_id uuid, task_version bigint, actor_id uuid,
    connection_id uuid, executor_id uuid, idempotency_key text default null
) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    workspace constant text := concat(workspace_id);
    event_id constant uuid := hookspin.new_event_id(hookspin.clock());
    body text;
    acting_agent_id uuid;
    recipients uuid[];
begin
    if (event_type = any (hookspin.task_event_types())) is not true then
        perform hookspin.refuse('PT422', 'a task event''s type must be one of ' || array_to_string(hookspin.task_event_types(), ', '));
    end if;
    perform hookspin.require_argument('task_id', task_id);
    perform hookspin.require_argument('actor_id', actor_id);
    if (task_version >= 0) is not true then
        perform hookspin.refuse('PT422', 'the task version must be a whole number that is not negative');
    end if;

    select to_json(envelope) into body from (
        select 1 as schema_version, event_id, event_type, hookspin.utc_text(hookspin.id_time(event_id)) as occurred_at,
            hookspin.envelope_workspace(workspace) as workspace_id, task_id, task_version, actor_id, connection_id,
            event_id as correlation_id
    ) as envelope;

    -- An agent that heard of its own changes would answer itself for ever. It may act under its own
    -- id, through the subscribed connection, or through another connection of its own.
    select grants.agent_id into acting_agent_id from hookspin.grants
    where grants.workspace_id = workspace and grants.connection_id = connection_id;
    recipients := array(
        select subscriber.id from hookspin.subscriptions as subscriber
        where subscriber.workspace_id = workspace and subscriber.state <> 'deleted'
            and (subscriber.agent_id = executor_id or not subscriber.filter_executor)
            and subscriber.agent_id <> actor_id
            and subscriber.agent_id is distinct from acting_agent_id
            and subscriber.connection_id is distinct from connection_id
    );
    return hookspin.store_envelope(
        workspace, 'hermes', event_id, event_type, body, '{event_id, occurred_at, correlation_id}', idempotency_key, recipients
    );
end $$;
grant execute on function hookspin.publish_task_event to hookspin_publisher, hookspin_worker;

-- Stores a test event for one subscription and leases its only attempt. It goes out even when the
-- subscription is paused, disabled or being probed, since that is when people test; limits still hold.
create or replace function hookspin.lease_test_event(
    schema_version integer, key_ids text[], workspace_id text, subscription_id uuid
) returns setof hookspin.claim
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set enable_seqscan = off set jit = off
as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.lock_subscription(workspace_id, subscription_id);
    at constant timestamptz := hookspin.clock();
    event_id constant uuid := hookspin.new_event_id(at);
    contract hookspin.contracts;
    lane hookspin.lanes;
    place tid;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    select * into contract from hookspin.contracts where contracts.name = subscription.contract;
    if not contract.self_service then
        perform hookspin.refuse('PT422', format('the %s contract has no test events', contract.name));
    end if;
    select * into lane from hookspin.lanes where lanes.subscription_id = subscription_id;
    lane.probe_at := null;
    subscription.state := 'active';
    if (hookspin.allowance(subscription, contract, lane, at)).attempts = 0 then
        perform hookspin.refuse('PT429', 'this subscription is at its rate or in-flight limit: try again shortly');
    end if;

    insert into hookspin.events (id, created_at, is_test, workspace_id, contract, type, body)
    values (event_id, at, true, workspace_id, contract.name, 'hookspin.test',
        hookspin.own_event_body('hookspin.test', at, json_build_object('subscriptionId', subscription_id)));
    insert into hookspin.queue (id, event_id, subscription_id, due_at, cycle_started_at, slots, is_test, workspace_id)
    values (hookspin.delivery_id(event_id, subscription_id), event_id, subscription_id, at, at, 1, true, workspace_id)
    returning queue.ctid into place;
    -- With no waits, a lost attempt is over when its lease is.
    subscription.wait_seconds := '{}';
    return query select * from hookspin.lease(array[hookspin.pick_of(subscription, contract, array[place])]);
end $$;
grant execute on function hookspin.lease_test_event(integer, text[], text, uuid) to hookspin_worker;

-- Metadata to join to the application's tables. No view shows a body, a secret, a header, response
-- text, or more of a URL than its origin. They are replaced, not dropped, so that views built on them
-- survive a migration; a new column goes at the end.

create or replace view hookspin.subscription_info as
select subscriptions.id, workspace_id, contract, state::text, disabled_reason, hookspin.origin_of(url) as origin,
    description, event_types, ordered, failures, failing_since, failed_at, last_category::text, last_status,
    probe_at as next_probe_at, created_at, updated_at
from hookspin.subscriptions
left join hookspin.lanes on lanes.subscription_id = subscriptions.id;

create or replace view hookspin.event_info as
select id, workspace_id, contract, type, idempotency_key, ordering_key, is_test, octet_length(body) as payload_bytes, created_at
from hookspin.events;

-- Subqueries, unlike joins, cost nothing in a query that does not use their column.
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
    (select category::text from hookspin.attempts where delivery_id = delivery.id order by number desc limit 1) as last_category,
    (select status from hookspin.attempts where delivery_id = delivery.id order by number desc limit 1) as last_status,
    hookspin.id_time(id) as created_at, finished_at
from (
    select id, workspace_id, event_id, subscription_id, attempt_count, replay_count,
        stage, due_at, null::hookspin.ending as ending, null::timestamptz as finished_at
    from hookspin.queue
    union all
    select id, workspace_id, event_id, subscription_id, attempt_count, replay_count,
        null::hookspin.stage, null::timestamptz, ending, finished_at
    from hookspin.finished
) as delivery;

create or replace view hookspin.attempt_info as
select delivery_id, number, cycle, started_at, duration_ms, category::text, status
from hookspin.attempts
union all
select id, attempt_count, replay_count, leased_at, null, null, null
from hookspin.queue where stage = 'leased';

create or replace view hookspin.replay_info as
select delivery_id, number, requested_at, requested_by from hookspin.replays;

grant select on
    hookspin.subscription_info, hookspin.event_info, hookspin.delivery_info, hookspin.attempt_info, hookspin.replay_info
to hookspin_reader;

-- A view reads tables with its owner's rights, but calls functions with its reader's.
grant execute on function
    hookspin.origin_of(text), hookspin.id_time(uuid), hookspin.state_of(hookspin.ending),
    hookspin.unfinished_state(hookspin.stage), hookspin.next_attempt_at(uuid, hookspin.stage, timestamptz)
to hookspin_reader;

-- New objects come with grants that nobody asked for: PUBLIC's on functions, and whatever the
-- migrating role's default privileges add (on Supabase, its API roles). Take those back.
do $$
declare
    unwanted record;
begin
    for unwanted in
        with objects (kind, name, owner, privileges) as (
            select 'function', oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner))
            from pg_proc where pronamespace = 'hookspin'::regnamespace
            union all
            select 'table', oid::regclass::text, relowner, relacl
            from pg_class where relnamespace = 'hookspin'::regnamespace
            union all
            select 'schema', nspname::text, nspowner, nspacl from pg_namespace where nspname = 'hookspin'
        )
        select distinct objects.kind, objects.name,
            case granted.grantee when 0 then 'public' else granted.grantee::regrole::text end as grantee
        from objects, aclexplode(objects.privileges) as granted
        where granted.grantee <> objects.owner
            and granted.grantee::regrole::text not like 'hookspin\_%'
            and (granted.grantee = 0 or granted.grantee in (
                select (aclexplode(defaclacl)).grantee from pg_default_acl where defaclrole = objects.owner
            ))
    loop
        execute format('revoke all on %s %s from %s', unwanted.kind, unwanted.name, unwanted.grantee);
    end loop;
end $$;

commit;
