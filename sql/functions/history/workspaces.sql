-- A workspace is not stored. It is a name that an event or a subscription has.

-- In the order of their ids. One call looks at a bounded number, so a search can give a short page.
create or replace function hookspin.list_workspaces(page_size integer default 50, cursor text default null, search text default null) returns json
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
declare
    by_events text;
    by_subscriptions text;
    next text collate "C" := coalesce(cursor, '');
    matching text[] := array[]::text[];
begin
    for _visit in 1..600 loop
        by_events := (select workspace_id from hookspin.events where workspace_id > next order by workspace_id limit 1);
        by_subscriptions := (
            select workspace_id from hookspin.subscriptions where workspace_id > next and state <> 'deleted' order by workspace_id limit 1
        );
        next := least(by_events collate "C", by_subscriptions);
        exit when next is null;
        if strpos(lower(next), lower(coalesce(search, '') collate "C")) > 0 then
            matching := matching || next;
            exit when cardinality(matching) > page_size;
        end if;
    end loop;
    return json_build_object(
        'nextCursor', case when cardinality(matching) > page_size then matching[page_size] else next end,
        'data', array(
            with failing as materialized (
                select workspace_id, count(*) from hookspin.lanes
                where failing_since is not null and workspace_id = any (matching)
                    and (select state <> 'deleted' from hookspin.subscriptions where id = subscription_id)
                group by workspace_id
            )
            select json_build_object(
                'id', listed, 'subscriptions', (select count(*) from hookspin.subscriptions where workspace_id = listed and state <> 'deleted'),
                'failing', coalesce((select count from failing where workspace_id = listed), 0),
                'lastEventAt', hookspin.id_time((hookspin.newest_events(listed, null, hookspin.first_id_at('infinity'), 1))[1])
            )
            from unnest(matching[1:page_size]) as listed
        )
    );
end $$;
