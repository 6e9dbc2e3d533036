-- The counts behind the histograms, and failures by category. A tally is a JSON object of counts by name. Each
-- run adds to its own, so runs share no row.

create or replace function hookspin.bucket_bounds_ms() returns bigint[]
language sql immutable as $$
    select '{5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 300000, 1800000, 7200000, 86400000}'::bigint[]
$$;

-- A bucket is named by its upper bound, and the last has none.
create or replace function hookspin.bucket_name(histogram text, bounds_below integer) returns text
language sql immutable as $$
    select histogram || '/' || coalesce((hookspin.bucket_bounds_ms())[bounds_below + 1]::text, 'more')
$$;

create or replace function hookspin.sum_tallies(variadic tallies jsonb[]) returns jsonb
language plpgsql immutable as $$
begin
    return (
        select coalesce(jsonb_object_agg(key, total), '{}')
        from (select key, sum(value::numeric) as total from unnest(tallies) as tally, jsonb_each(tally) group by key) as totals
    );
end $$;

create type hookspin.attempt_counts as (succeeded bigint, failed bigint, duration_ms bigint, tally jsonb);

-- Deliveries are grouped before their bucket is named, since that is done for thousands at a time.
create or replace function hookspin.count_attempts(results hookspin.result[], at timestamptz) returns hookspin.attempt_counts
language plpgsql stable as $$
declare
    at_ms constant bigint := floor(date_part('epoch', at) * 1000);
begin
    return (
        with counted as (
            select category, width_bucket(duration_ms - 1::bigint, hookspin.bucket_bounds_ms()) as duration,
                width_bucket(age_ms - 1, hookspin.bucket_bounds_ms()) as age, count(*), sum(age_ms) as total_age_ms, sum(duration_ms) as total_ms
            from (
                select category, duration_ms, greatest(at_ms - hookspin.id_milliseconds(id), 0) as age_ms
                from (select category, unnest(durations_ms) as duration_ms, uuid_send(unnest(delivery_ids)) as id from unnest(results) offset 0) as attempt
                offset 0
            ) as aged
            group by 1, 2, 3
        )
        select (
            coalesce(sum(count) filter (where category = 'success'), 0), coalesce(sum(count) filter (where category <> 'success'), 0), coalesce(sum(total_ms), 0), (
                select jsonb_object_agg(name, total) from (
                    select name, sum(amount) as total from counted, lateral (values
                        (hookspin.bucket_name('attempt', duration), count),
                        (case category when 'success' then hookspin.bucket_name('delivery', age) else 'failure/' || category end, count),
                        ('delivery_ms', case category when 'success' then total_age_ms else 0 end)
                    ) as entry (name, amount)
                    group by name
                ) as totals
            )
        )::hookspin.attempt_counts from counted
    );
end $$;

-- Each bound, with how many took no longer than that.
create or replace function hookspin.cumulative_buckets(tally jsonb, histogram text) returns json
language sql stable as $$
    select json_agg(json_build_array(bound_ms, count) order by bound_ms) from (
        select bound_ms, sum(coalesce((tally -> hookspin.bucket_name(histogram, place::integer - 1))::numeric, 0)) over (order by place) as count
        from unnest(hookspin.bucket_bounds_ms()) with ordinality as bound (bound_ms, place)
    ) as buckets
$$;
