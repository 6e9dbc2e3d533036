-- Turns a table's changes into events, for each row or for each statement. It has the ledger's rights, so a
-- writer needs none; only a publisher can create such a trigger.

-- The SQL for a row's values, with its workspace's last, or for null if there is no row. It reads no other column.
create or replace function hookspin.image_sql(watch hookspin.watch, source text) returns text
language plpgsql immutable as $$
declare
    name text;
    listed text;
begin
    if source is null then
        return 'null::text[]';
    end if;
    foreach name in array array_remove(watch.columns || watch.workspace_column, null) loop
        listed := concat_ws(', ', listed, format('hookspin.value_json(%s.%I)', source, name));
    end loop;
    return 'array[' || listed || ']';
end $$;

create or replace function hookspin.workspace_in(watch hookspin.watch, image text[]) returns text
language sql immutable as $$
    select case when image is not null then coalesce(watch.fixed_workspace, image[cardinality(image)]::json #>> '{}') end
$$;

-- The SQL for each changed row's old image and new one. An update's two transition tables are in the same order.
create or replace function hookspin.changes_sql(watch hookspin.watch, level text, operation text) returns text
language plpgsql immutable as $$
declare
    old_image constant text := hookspin.image_sql(watch, case when operation <> 'INSERT' then case level when 'ROW' then '($1)' else 'old_rows' end end);
    new_image constant text := hookspin.image_sql(watch, case when operation <> 'DELETE' then case level when 'ROW' then '($2)' else 'new_rows' end end);
begin
    if level = 'STATEMENT' and operation = 'UPDATE' then
        return format(
            'select before.image, after.image '
            'from (select %s, row_number() over () from old_rows) as before (image, place) '
            'full join (select %s, row_number() over () from new_rows) as after (image, place) using (place) order by place',
            old_image, new_image);
    end if;
    return format('select %s, %s %s', old_image, new_image,
        case when level = 'STATEMENT' then case operation when 'INSERT' then 'from new_rows' else 'from old_rows' end end);
end $$;

-- Returns the event's id if there is just one.
create or replace function hookspin.store_row_events(events hookspin.row_event[]) returns uuid
language plpgsql as $$
declare
    batch record;
    first constant hookspin.row_event := events[1];
begin
    -- No subscription can be in a workspace that is not a tenant's, so nothing is owed there.
    if cardinality(events) = 1 then
        return case when hookspin.is_tenant(first.workspace_id) then
            hookspin.store_event(first.workspace_id, 'standard', hookspin.new_event_id(hookspin.clock()), first.type, first.body, null, first.ordering_key)
        end;
    end if;
    for batch in
        select workspace_id, array_agg(id order by place) as ids, array_agg(type order by place) as types,
            array_agg(body order by place) as bodies, array_agg(ordering_key order by place) as keys
        from (
            select *, hookspin.new_event_id(hookspin.clock()) as id from unnest(events) with ordinality as event (workspace_id, type, body, ordering_key, place)
        ) as event
        group by workspace_id having hookspin.is_tenant(workspace_id)
    loop
        perform hookspin.store_events(batch.workspace_id, batch.ids, batch.types, batch.bodies, null, batch.keys);
    end loop;
    return null;
end $$;

-- The values in an event's `data`. One that was left out comes back too deep, so that it is left out again.
create or replace function hookspin.values_in(watch hookspin.watch, body text) returns text[]
language sql stable as $$
    select array(
        select case
            when ('data.' || name) in (select json_array_elements_text(event -> 'omitted'))
                then repeat('[', hookspin.deepest_body()) || repeat(']', hookspin.deepest_body())
            else coalesce(replace(replace((event -> 'data' -> name)::text, E'\\/u', E'\\u'), E'\\//', E'\\/'), 'null')
        end
        -- Postgres cannot take apart JSON that holds \u0000, so such escapes are hidden meanwhile.
        from unnest(watch.columns) as name, cast(replace(replace(body, E'\\/', E'\\//'), E'\\u', E'\\/u') as json) as event
    )
$$;

-- Postgres reports a row that moves between partitions as deleted and then inserted. This takes back the event of that
-- deletion, and returns the row's old values. Its id is from a setting that any writer could forge, so the event must be
-- this row's, and this very transaction's.
create or replace function hookspin.take_back_deletion(watch hookspin.watch, deleted_id uuid, created hookspin.row_event, writer xid) returns text[]
language plpgsql set enable_seqscan = off as $$
declare
    deleted_body text;
begin
    delete from hookspin.events
    where workspace_id = created.workspace_id and id = deleted_id and xmin = writer
        and ordering_key = created.ordering_key and type = watch.prefix || '.deleted'
    returning body into deleted_body;
    if not found then
        return null;
    end if;
    delete from hookspin.queue
    where workspace_id = created.workspace_id and id between hookspin.first_sibling_id(deleted_id) and hookspin.last_sibling_id(deleted_id)
        and event_id = deleted_id;
    return hookspin.values_in(watch, deleted_body);
end $$;

create or replace function hookspin.publish_row_change() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_generic_plan
-- A payload must not depend on the writer's settings.
set timezone = 'UTC' set extra_float_digits = 1 set bytea_output = 'hex' set intervalstyle = 'postgres' set datestyle = 'ISO, MDY'
set lc_monetary from current
as $$
declare
    watch constant hookspin.watch := hookspin.watch_of(tg_relid, tg_argv);
    -- In a partition, the setting that holds the last deletion's statement and event. The writer can read it.
    hint_name constant text := case when tg_level = 'ROW' and pg_partition_root(tg_relid) is not null then
        'hookspin.deleted_' || md5(pg_partition_root(tg_relid)::oid || tg_argv::text)
    end;
    deleted_id uuid;
    old_workspace text;
    old_values text[];
    new_workspace text;
    new_values text[];
    events hookspin.row_event[] := array[]::hookspin.row_event[];
    bytes bigint := 0;
    last_id uuid;
begin
    if tg_when <> 'AFTER' or tg_op = 'TRUNCATE' or (tg_level = 'STATEMENT' and not starts_with(tg_name, hookspin.trigger_name_prefix())) then
        raise exception 'trigger % must be AFTER ... FOR EACH ROW, or be made by hookspin.watch_table', tg_name using errcode = 'PT422';
    elsif hookspin.grants_are_lost() then
        perform hookspin.require_role('hookspin_publisher');
    end if;
    -- Anyone can change a setting, so it counts only for a writer who is trusted with events.
    if (current_setting('hookspin.muted', true) = pg_current_xact_id()::text) is true and hookspin.caller_has_role('hookspin_publisher') then
        return null;
    end if;

    for old_values, new_values in execute hookspin.changes_sql(watch, tg_level, tg_op) using old, new loop
        continue when old_values = new_values;
        old_workspace := hookspin.workspace_in(watch, old_values);
        new_workspace := hookspin.workspace_in(watch, new_values);
        old_values := old_values[1:cardinality(watch.columns)];
        new_values := new_values[1:cardinality(watch.columns)];
        if tg_op = 'INSERT' and split_part(current_setting(hint_name, true), '/', 1) = statement_timestamp()::text then
            deleted_id := nullif(split_part(current_setting(hint_name), '/', 2), '');
            perform set_config(hint_name, '', true);
            old_values := hookspin.take_back_deletion(watch, deleted_id, hookspin.row_event_of(watch, new_workspace, 'created', new_values), new.xmin);
            old_workspace := case when old_values is not null then new_workspace end;
        end if;
        -- A row that changes workspace is deleted from one and created in the other, so that neither sees the other's values.
        if old_workspace = new_workspace then
            continue when old_values = new_values;
            events := events || hookspin.row_event_of(watch, new_workspace, 'updated', new_values, old_values);
        else
            if old_workspace is not null then
                events := events || hookspin.row_event_of(watch, old_workspace, 'deleted', old_values);
            end if;
            if new_workspace is not null then
                events := events || hookspin.row_event_of(watch, new_workspace, 'created', new_values);
            end if;
        end if;
        bytes := bytes + coalesce(octet_length((events[cardinality(events)]).body), 0);
        if cardinality(events) >= 5 * hookspin.batch_size() or bytes > 8 * hookspin.largest_body() then
            perform hookspin.store_row_events(events);
            events := '{}';
            bytes := 0;
        end if;
    end loop;
    if events <> '{}' then
        last_id := hookspin.store_row_events(events);
    end if;
    if tg_op = 'DELETE' and hint_name is not null then
        perform set_config(hint_name, concat(statement_timestamp(), '/', last_id), true);
    end if;
    return null;
end $$;
