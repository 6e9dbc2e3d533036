-- For an application's own tests. Only the ledger's owner may call these, unless it grants them.

create or replace function hookspin.published_events()
returns table (id uuid, workspace_id text, type text, payload json, idempotency_key text, ordering_key text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_column
begin
    perform hookspin.require_role(null);
    return query select id, workspace_id collate "default", type collate "default", body::json, idempotency_key collate "default", ordering_key collate "default"
    from hookspin.events order by id;
end $$;

-- Deleting is quicker than truncating on small tables, and locks no reader out.
create or replace function hookspin.empty_ledger() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    emptied regclass;
begin
    perform hookspin.require_role(null);
    -- First, and in the order in which a run locks them.
    perform from hookspin.lanes order by subscription_id for update;
    for emptied in
        select oid from pg_class where relnamespace = 'hookspin'::regnamespace and relkind = 'r'
            and relname not in ('migrations', 'contracts', 'workers', 'retention', 'totals', 'runs', 'token_generations', 'event_types')
        order by relname <> 'lanes', oid
    loop
        execute format('delete from %s where true', emptied);
    end loop;
end $$;
