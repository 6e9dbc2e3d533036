-- Hookspin's own events tell of every tenant, so no tenant's token may name their workspace.
create or replace function hookspin.check_tenant(workspace_id text) returns void
language plpgsql as $$
begin
    perform hookspin.check_workspace_id(workspace_id);
    if workspace_id = hookspin.own_workspace() then
        perform hookspin.refuse('PT422', 'there are no tokens for _hookspin, which holds events about every workspace');
    end if;
end $$;
