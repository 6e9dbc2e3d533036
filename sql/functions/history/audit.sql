-- Who did what. `caller` is the kind of credential, `user` for an admin of a hermes subscription, or `hookspin`.

-- With `continues`, a call that goes on with the caller's last such action adds its `count` to that entry.
create or replace function hookspin.log_action(
    workspace_id text, caller text, user_name text, action text, subscription hookspin.subscriptions,
    details jsonb default '{}', continues boolean default false
) returns void
language plpgsql set enable_seqscan = off set enable_sort = off as $$
#variable_conflict use_variable
declare
    at constant timestamptz := hookspin.clock();
begin
    if continues then
        update hookspin.audit_log
        set details = audit_log.details || jsonb_build_object('count', (audit_log.details -> 'count')::bigint + (details -> 'count')::bigint)
        where audit_log.workspace_id = workspace_id and audit_log.id = (
            select last.id from (
                select * from hookspin.audit_log where audit_log.workspace_id = workspace_id order by audit_log.id desc limit 20
            ) as last
            where (last.action, last.caller, last.user_name, last.subscription_id, last.details - 'count' - 'since')
                    is not distinct from (action, caller, user_name, subscription.id, jsonb_strip_nulls(details) - 'count' - 'since')
                and last.id > hookspin.first_id_at(at - interval '1 hour')
            limit 1
        );
        if found then
            return;
        end if;
    end if;
    insert into hookspin.audit_log
    values (workspace_id, hookspin.new_event_id(at), action, caller, user_name, subscription.id, subscription.contract, jsonb_strip_nulls(details));
end $$;

create or replace function hookspin.log_change(
    before hookspin.subscriptions, after hookspin.subscriptions, caller text, user_name text
) returns void
language plpgsql as $$
declare
    changed constant text[] := array(
        select key from jsonb_each(hookspin.settings_json(after)) where value <> hookspin.settings_json(before) -> key and key not in ('headerNames', 'secondSignature')
        union all select 'secondSignature' where after.sealed_second_secret is distinct from before.sealed_second_secret
        union all select 'url' where after.url <> before.url
        union all select 'headers' where after.sealed_headers is distinct from before.sealed_headers
        union all select 'filterExecutor' where after.filter_executor <> before.filter_executor
        order by 1
    );
begin
    perform hookspin.log_action(after.workspace_id, caller, user_name, 'subscription.updated', after,
        jsonb_build_object('settings', changed, 'origin', case when after.url <> before.url then hookspin.origin_of(after.url) end))
    where changed <> '{}';
end $$;

-- Erasing must leave no trace of a workspace's id, so the entries that tell of it are kept under this name, which no workspace can have.
create or replace function hookspin.erased_name(workspace_id text) returns text
language sql stable as $$
    select chr(1) || encode(sha256(convert_to(workspace_id, 'UTF8')), 'hex')
$$;

-- A customer sees what concerns its own kind of subscription, and the names of its own users only.
create or replace function hookspin.list_audit(
    caller text, workspace_id text, page_size integer default 50, cursor uuid default null, subscription_id uuid default null,
    action text default null, since timestamptz default null, until timestamptz default null
) returns json
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    how_many constant integer := case when action is null and caller <> 'workspace' then page_size + 1 else 1000 end;
    lowest constant uuid := hookspin.first_id_at(coalesce(since, '-infinity'));
    before constant uuid := least(cursor, hookspin.first_id_at(coalesce(until, 'infinity')));
    entries constant hookspin.audit_log[] := array(
        (
            select entry from unnest(array[workspace_id, hookspin.erased_name(workspace_id)]) as name, lateral (
                select audit_log as entry, audit_log.id from hookspin.audit_log
                where subscription_id is null and audit_log.workspace_id = name and audit_log.id >= lowest and audit_log.id < before
                order by audit_log.id desc limit how_many
            ) as newest
            order by newest.id desc limit how_many
        ) union all (
            select audit_log from hookspin.audit_log
            where audit_log.subscription_id = subscription_id and audit_log.id >= lowest and audit_log.id < before
                and (select owned.workspace_id from hookspin.subscriptions as owned where owned.id = subscription_id) is not distinct from workspace_id
            order by audit_log.id desc limit how_many
        )
    );
begin
    return hookspin.page_of(
        array(
            select json_build_object(
                'id', entry.id, 'at', hookspin.utc_text(hookspin.id_time(entry.id)), 'action', entry.action, 'caller', entry.caller,
                'user', case when caller <> 'workspace' or entry.caller = 'workspace' then entry.user_name end,
                'subscriptionId', entry.subscription_id, 'details', entry.details
            )
            from unnest(entries) as entry
            where hookspin.may_see(caller, entry.contract) and coalesce(entry.action = action, true)
            limit page_size + 1
        ),
        page_size, 'id', (entries[how_many]).id
    );
end $$;

-- Each returns how many entries it deleted.
create or replace function hookspin.prune_audit(cutoff timestamptz) returns integer
language sql as $$
    with gone as (
        delete from hookspin.audit_log where ctid = any (array(
            select ctid from hookspin.audit_log where action is not null and id < hookspin.first_id_at(cutoff)
            order by id limit hookspin.batch_size() for update skip locked
        )) returning 1
    )
    select count(*)::integer from gone
$$;

create or replace function hookspin.erase_audit(workspace text) returns integer
language sql as $$
    with gone as (
        delete from hookspin.audit_log where ctid = any (array(
            select ctid from hookspin.audit_log where workspace_id = workspace limit hookspin.batch_size()
        )) returning 1
    )
    select count(*)::integer from gone
$$;
