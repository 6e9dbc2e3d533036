-- How a subscription's latest 200 attempts went. Counting them when asked costs sending nothing.
create or replace function hookspin.get_statistics(caller text, workspace_id text, id uuid) returns json
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    lane_id constant uuid := (hookspin.find_subscription(workspace_id, id, caller)).id;
    latest constant uuid := hookspin.first_id_at('infinity');
    delivery_ids constant uuid[] := (hookspin.scan_by_subscription(workspace_id, lane_id, 'succeeded', latest, 200)).ids
        || (hookspin.scan_by_subscription(workspace_id, lane_id, 'failing', latest, 200)).ids;
begin
    return (
        select json_build_object(
            'attempts', count(*), 'succeeded', count(*) filter (where category = 'success'), 'since', min(started_at),
            'medianMs', percentile_disc(0.5) within group (order by duration_ms) filter (where status is not null),
            'p95Ms', percentile_disc(0.95) within group (order by duration_ms) filter (where status is not null)
        )
        from (
            select attempt.* from unnest(delivery_ids) as delivery (delivery_id), lateral (
                select * from hookspin.attempts_of(workspace_id, delivery.delivery_id) where category is not null offset 0
            ) as attempt
            order by started_at desc limit 200
        ) as attempts
    );
end $$;
