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
