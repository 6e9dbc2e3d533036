-- Timeouts, batches, and what a lane learns from an endpoint that pushes back.

alter table hookspin.subscriptions
    -- Null means the contract's budget.
    add timeout_seconds integer constraint timeout_within_bounds check (timeout_seconds between 1 and 55),
    -- The most events in one request. Null sends each event as a request's whole body.
    add batch_events integer constraint batch_within_bounds check (batch_events between 1 and 1000);

alter table hookspin.lanes
    -- Updating a lane twice in one exchange checked this, and locked the subscription. A trigger keeps the rule.
    drop constraint lanes_subscription_id_fkey,
    -- The most events in the lane's next batches: the subscription's, or fewer while its batches come out small.
    add batch_events integer,
    -- The size of batches after a 413, and when that came.
    add batch_bytes integer,
    add batch_refused_at timestamptz,
    -- No request starts before this: the lane rests, or keeps its pace.
    add next_request_at timestamptz,
    -- The requests a second at which the endpoint last refused, while that still limits the lane.
    add pace double precision,
    -- Since when the pace has held, how many requests it will take to regain it, and how many have been accepted.
    add paced_since timestamptz,
    add pace_span double precision,
    add pace_accepted bigint,
    -- Recent refusals, less a tenth for each request accepted since.
    add refusals double precision not null default 0,
    -- How many cuts of the pace in a row have not stopped the refusals.
    add futile_cuts integer not null default 0,
    -- Whether requests spell the origin's port another way, which gets them another of the host's connections.
    add is_respelled boolean not null default false;

alter table hookspin.claims
    -- A batch is a claim that is sent as one request.
    add is_batch boolean not null default false,
    add is_test boolean not null default false,
    add is_respelled boolean not null default false,
    -- Compressing ids costs more than it saves.
    alter delivery_ids set storage external,
    set (toast_tuple_target = 8160);

-- How often the request was sent again because its connection broke. Null is never.
alter table hookspin.attempts add resends smallint, add location text;
alter table hookspin.finished add resends smallint;

-- Set on a retry whose batch may have failed for what it held: the most events that its next may hold.
alter table hookspin.queue add batch_limit smallint;

-- Whether the run was last limited by its host's processors, rather than by waiting for others.
alter table hookspin.runs add is_cpu_bound boolean not null default false;
