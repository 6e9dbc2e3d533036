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

-- What has this id or idempotency key, in any workspace. Every index begins with the workspace, so one call tries a bounded number of them.
create or replace function hookspin.search(key text, id uuid, cursor text) returns json
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off as $$
#variable_conflict use_variable
declare
    most constant integer := 2000;
    names constant text[] := array(
        with recursive walk (name) as (
            select coalesce(cursor, '') collate "C"
            union all
            select (select workspace_id from hookspin.events where workspace_id > name order by workspace_id limit 1) from walk where name is not null
        )
        select name from walk offset 1 limit most
    );
begin
    return json_build_object('nextCursor', names[most], 'data', array(
        select json_build_object('kind', kind, 'workspaceId', workspace_id, 'id', found_id) from (
            select 'subscription', workspace_id, subscriptions.id from hookspin.subscriptions where subscriptions.id = id and cursor is null
            union all
            select kind, name, found_id from unnest(names) as name, lateral (
                (select 'event', events.id from hookspin.events where workspace_id = name and events.id between id and id order by events.id limit 1)
                union all
                (select 'delivery', deliveries.id from hookspin.deliveries where workspace_id = name and deliveries.id between id and id order by deliveries.id limit 1)
                union all
                (select 'event', events.id from hookspin.events where workspace_id = name and idempotency_key between key and key order by idempotency_key limit 1)
            ) as found (kind, found_id)
        ) as hits (kind, workspace_id, found_id)
    ));
end $$;
