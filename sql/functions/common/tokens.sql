-- Workspace tokens are signed and not stored. Each holds its workspace's generation, so raising that ends them all.

-- Hookspin's own events tell of every tenant, so no tenant's token may name their workspace.
create or replace function hookspin.token_generation(workspace_id text) returns integer
language plpgsql stable as $$
begin
    perform hookspin.check_workspace_id(workspace_id);
    if workspace_id = hookspin.own_workspace() then
        perform hookspin.refuse('PT422', 'there are no tokens for _hookspin, which holds events about every workspace');
    end if;
    return coalesce((select generation from hookspin.token_generations where workspace_digest = sha256(convert_to(workspace_id, 'UTF8'))), 0);
end $$;

create or replace function hookspin.end_tokens(workspace_id text) returns void
language sql as $$
    insert into hookspin.token_generations values (sha256(convert_to(workspace_id, 'UTF8')), 1)
    on conflict (workspace_digest) do update set generation = token_generations.generation + 1
$$;

create or replace function hookspin.revoke_tokens(workspace_id text) returns void
language plpgsql as $$
begin
    perform hookspin.token_generation(workspace_id);
    perform hookspin.end_tokens(workspace_id);
    perform hookspin.log_action(workspace_id, 'api', null, 'tokens.revoked', null);
end $$;
