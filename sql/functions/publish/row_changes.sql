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
    fixed_workspace constant text := substring(workspace_source, E'^=\\s*(.+)');
    sent_columns constant text[] := regexp_split_to_array(btrim(array_to_string(tg_argv[2:], ',')), E'\\s*,\\s*');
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
