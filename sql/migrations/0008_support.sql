-- What support staff and an application's own code need to know about subscriptions.

-- The URLs that a subscription used to have. An attempt went to the first that was replaced after it began.
create table hookspin.former_urls (
    subscription_id uuid not null references hookspin.subscriptions on delete cascade,
    replaced_at timestamptz not null,
    number bigint generated always as identity,
    -- Null for the time before these were kept.
    url text,
    primary key (subscription_id, replaced_at, number)
);
insert into hookspin.former_urls (subscription_id, replaced_at) select id, updated_at from hookspin.subscriptions where updated_at > created_at;

-- Who did what. `details` never holds a secret, a header's value or more of a URL than its origin.
create table hookspin.audit_log (
    workspace_id text collate "C" not null,
    -- Holds its time, as an event's does.
    id uuid not null,
    action text not null,
    caller text not null,
    user_name text,
    subscription_id uuid,
    contract text collate "C",
    details jsonb not null,
    primary key (workspace_id, id)
);
create index audit_log_by_time on hookspin.audit_log (id) where action is not null;
create index audit_log_by_subscription on hookspin.audit_log (subscription_id, id) where subscription_id is not null;

-- The requests with an Idempotency-Key that made subscriptions.
create table hookspin.creations (
    subscription_id uuid primary key references hookspin.subscriptions on delete cascade,
    -- Digests: of the workspace, the caller and the key, and a keyed one of the request, which may hold a secret.
    key text collate "C" not null unique,
    request text not null,
    secret_number bigint not null,
    created_at timestamptz not null
);

-- A workspace token works only while its generation is the workspace's, which is 0 with no row. A row outlives
-- erasing, or ended tokens would work again, so it holds only a digest of the id.
create table hookspin.token_generations (
    workspace_digest bytea primary key,
    generation integer not null
);

alter table hookspin.lanes
    -- The last outage: when the oldest event that it lost was published, and when it lost the last.
    add outage_from timestamptz,
    add outage_until timestamptz;
update hookspin.lanes set
    -- An event may be older than its first failure.
    outage_from = least(failing_since, began_at) - interval '24 hours', outage_until = coalesce(ended_at, 'infinity')
from (select distinct on (subscription_id) * from hookspin.outages order by subscription_id, began_at desc) as last
where last.subscription_id = lanes.subscription_id;
update hookspin.lanes set outage_from = failing_since - interval '24 hours', outage_until = failed_at
where failing_since is not null and outage_until is distinct from 'infinity';

alter table hookspin.subscriptions add external_id text collate "C", add metadata jsonb not null default '{}';
create unique index one_subscription_per_external_id on hookspin.subscriptions (workspace_id, external_id)
    where external_id is not null and state <> 'deleted';
