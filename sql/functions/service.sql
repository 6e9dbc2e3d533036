create or replace function hookspin.check_health(schema_version integer, key_ids text[]) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    return json_build_object('backlog', hookspin.backlog(), 'last_run', hookspin.run_status() -> 'last_run');
end $$;
grant execute on function hookspin.check_health(integer, text[]) to hookspin_worker;

-- Hookspin's own events tell of every tenant, so no tenant's token may name their workspace.
create or replace function hookspin.check_tenant(workspace_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.check_workspace_id(workspace_id);
    if workspace_id = hookspin.own_workspace() then
        perform hookspin.refuse('PT422', 'there are no tokens for _hookspin, which holds events about every workspace');
    end if;
end $$;
grant execute on function hookspin.check_tenant(text) to hookspin_worker;
