-- What a run is handed to send.

-- `claims` is a JSON array, and the next five columns list their requests in the same order. Texts are joined by U+001E, which
-- costs far less than an array. A batch has its first delivery's id, a list for its event id, and no type. Its body, or a large one, is left empty.
-- `more` says that another exchange at once may do more.
-- `took_ms` lets a run tell the database's time from the network's, and `next_timer_ms` when a sleeping lane wakes.
create type hookspin.work as (
    claims text, delivery_ids text, event_ids text, event_types text, bodies text, slots integer[],
    more boolean, is_stopping boolean, took_ms integer, next_timer_ms integer
);

create or replace function hookspin.statement_ms() returns integer
language sql volatile as $$
    select ceil(date_part('epoch', clock_timestamp() - statement_timestamp()) * 1000)::integer
$$;

-- Postgres copies a result several times on its way out. glibc returns that memory to the kernel after each exchange, and
-- faults it in again for the next. Once it has freed a block of some size, it keeps up to twice as much.
-- With a constant for the size, the plan would hold the block.
create or replace function hookspin.keep_heap(kibibytes integer) returns void
language plpgsql as $$
begin
    perform repeat(repeat(' ', 1024), kibibytes);
end $$;

-- The claims' lanes are locked, so the URLs and secrets are current.
create or replace function hookspin.load_work(claims hookspin.claim[], more boolean default false, next_timer_ms integer default null)
returns hookspin.work
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    lease_ms constant integer := extract(epoch from hookspin.lease_duration()) * 1000;
    separator constant text := chr(30);
    -- Filled field by field, since a row made in a query would be copied, with its bodies, at each return.
    work hookspin.work;
begin
    -- In the order of `Claim` in src/ledger/work.rs. A wide fan-out would pay for names with each delivery.
    select json_agg(json_build_array(
        id, workspace_id, contract, url, claim.lease, lease_ms, claim.budget_ms, claim.is_slow, claim.is_urgent, claim.is_respelled,
        cardinality(claim.slots), case when claim.is_batch then cardinality(claim.delivery_ids) end,
        array(select sealed from hookspin.secrets where subscription_id = id and coalesce(expires_at > at, true) order by number),
        sealed_headers, template, second_signature, sealed_second_secret, capture_responses
    ))
    into work.claims from unnest(claims) as claim, lateral (
        select id, contract, url, sealed_headers, template, second_signature, sealed_second_secret, capture_responses
        from hookspin.subscriptions where id = claim.subscription_id offset 0
    ) as subscription;
    select string_agg(delivery_id::text, separator), string_agg(coalesce(batch, event_id::text), separator),
        string_agg(coalesce(event.type, ''), separator), string_agg(coalesce(event.body, ''), separator), array_agg(size)
    into work.delivery_ids, work.event_ids, work.event_types, work.bodies, work.slots
    from (
        select workspace_id, case when is_batch then event_ids::text end as batch, unnest(slots) as size,
            unnest(case when is_batch then array[delivery_ids[1]] else delivery_ids end) as delivery_id, unnest(case when not is_batch then event_ids end) as event_id
        from unnest(claims)
    ) as request
    left join lateral (
        select type, case when octet_length(body) <= 4096 then body end as body from hookspin.events
        where workspace_id = request.workspace_id and id = event_id offset 0
    ) as event on true;
    work.more := more;
    work.is_stopping := false;
    work.took_ms := hookspin.statement_ms();
    work.next_timer_ms := next_timer_ms;
    return work;
end $$;

-- The bodies that `work` left out, since it is held in memory several times over. This returns rows, which
-- no procedure can, so it has no generated wrapper. It stops after about 3 MiB. What was erased gives null.
create or replace function hookspin.worker_load_bodies(workspace_ids text[], event_ids text[]) returns setof text
language plpgsql security definer
set search_path = pg_catalog, pg_temp set work_mem = '16MB' set jit = off set lock_timeout = '5s'
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set enable_nestloop = on
as $$
declare
    request_body text;
    bytes integer := 0;
begin
    perform hookspin.require_worker(null);
    for request in 1..cardinality(event_ids) loop
        if starts_with(event_ids[request], '{') then
            select hookspin.batch_body(string_agg(entry, ',')) into request_body
            from unnest(event_ids[request]::uuid[]) as event_id, lateral (
                select hookspin.batch_entry(id, type, created_at, body) as entry
                from hookspin.events where workspace_id = workspace_ids[request] and id = event_id offset 0
            ) as entries;
        else
            select body into request_body from hookspin.events where workspace_id = workspace_ids[request] and id = event_ids[request]::uuid;
        end if;
        return next request_body;
        bytes := bytes + coalesce(octet_length(request_body), 0);
        exit when bytes >= 3 * 1048576;
    end loop;
end $$;
