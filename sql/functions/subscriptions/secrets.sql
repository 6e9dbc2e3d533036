-- Signing secrets and sealing keys. `key_ids` are the component's sealing keys, and the first of
-- them sealed whatever comes with the call.

-- A component with the wrong key is refused here, since what it sealed would stop every other run.
create or replace function hookspin.use_sealing_key(key_ids text[]) returns void
language plpgsql as $$
begin
    perform hookspin.require_sealing_keys(key_ids);
    -- The lock keeps the key from being retired before this transaction's value can be seen.
    loop
        perform from hookspin.sealing_keys where id = key_ids[1] for key share;
        exit when found;
        insert into hookspin.sealing_keys (id) values (key_ids[1]) on conflict do nothing;
    end loop;
end $$;

create or replace function hookspin.add_secret(subscription_id uuid, sealed_secret text, key_ids text[]) returns void
language plpgsql as $$
begin
    perform hookspin.use_sealing_key(key_ids);
    insert into hookspin.secrets (subscription_id, sealed) values (subscription_id, sealed_secret);
end $$;

-- The lane must be locked. Earlier secrets keep the grace that they were promised.
create or replace function hookspin.replace_secret(
    subscription hookspin.subscriptions, caller text, user_name text, sealed_secret text, key_ids text[], grace_seconds integer default null
) returns void
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    contract hookspin.contracts;
    grace interval;
begin
    select * into contract from hookspin.contracts where name = subscription.contract;
    grace := coalesce(make_interval(secs => grace_seconds), contract.rotation_grace);
    if not contract.self_service and grace <> contract.rotation_grace then
        perform hookspin.refuse('PT422', format('the %s contract has a fixed grace: leave out graceSeconds', contract.name));
    elsif grace_seconds not between 0 and 2592000 then
        perform hookspin.refuse('PT422', 'graceSeconds must be from 0 to 2,592,000 (30 days)');
    end if;

    update hookspin.secrets set expires_at = at + grace where subscription_id = subscription.id and expires_at is null;
    delete from hookspin.secrets where subscription_id = subscription.id and coalesce(expires_at <= at, false);
    if (select count(*) from hookspin.secrets where subscription_id = subscription.id) >= 5 then
        perform hookspin.refuse('PT409', 'five secrets already sign for this subscription: wait until one expires');
    end if;
    perform hookspin.add_secret(subscription.id, sealed_secret, key_ids);
    perform hookspin.log_action(subscription.workspace_id, caller, user_name, 'secret.rotated', subscription,
        jsonb_build_object('graceSeconds', extract(epoch from grace)::integer));
end $$;

create or replace function hookspin.rotate_secret(
    workspace_id text, id uuid, caller text, sealed_secret text, key_ids text[], grace_seconds integer, user_name text default null
) returns void
language plpgsql as $$
begin
    perform hookspin.replace_secret(
        hookspin.lock_own_subscription(workspace_id, id, caller), caller, user_name, sealed_secret, key_ids, grace_seconds);
end $$;

-- The secrets that sign, newest first. It has no caller, since anyone may ask for a subscription's public keys.
create or replace function hookspin.signing_secrets(id uuid) returns json
language sql as $$
    select to_json(array(
        select json_build_object('workspace_id', workspace_id, 'sealed', sealed, 'expires_at', expires_at)
        from hookspin.subscriptions join hookspin.secrets on subscription_id = subscriptions.id
        where subscriptions.id = signing_secrets.id and coalesce(expires_at > hookspin.clock(), true) order by number desc
    ))
$$;

create or replace function hookspin.sealed_headers(workspace_id text, id uuid, caller text) returns json
language sql as $$
    select to_json((hookspin.find_subscription(workspace_id, id, caller)).sealed_headers)
$$;

create or replace function hookspin.end_old_secrets(workspace_id text, id uuid, caller text, user_name text default null) returns void
language plpgsql as $$
declare
    subscription constant hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, id, caller);
begin
    perform hookspin.require_self_service(subscription, 'has a fixed grace');
    delete from hookspin.secrets where subscription_id = subscription.id and expires_at is not null;
    if found then
        perform hookspin.log_action(workspace_id, caller, user_name, 'secret.grace_ended', subscription);
    end if;
end $$;

create or replace function hookspin.sealed_with(key_id text, how_many integer)
returns table (subscription_id uuid, purpose text, sealed text)
language sql stable as $$
    (select subscription_id, 'secret', sealed from hookspin.secrets where split_part(sealed, '.', 1) = key_id limit how_many)
    union all
    (select id, 'headers', sealed_headers from hookspin.subscriptions
        where sealed_headers is not null and split_part(sealed_headers, '.', 1) = key_id limit how_many)
    union all
    (select id, 'second_secret', sealed_second_secret from hookspin.subscriptions
        where sealed_second_secret is not null and split_part(sealed_second_secret, '.', 1) = key_id limit how_many)
$$;

-- One batch of the values that are sealed with a key other than the first.
create or replace function hookspin.list_stale_seals(key_ids text[]) returns json
language plpgsql set enable_seqscan = off as $$
begin
    perform hookspin.require_sealing_keys(key_ids);
    return to_json(array(
        select json_build_object(
            'subscription_id', stale.subscription_id, 'purpose', stale.purpose, 'sealed', stale.sealed,
            'workspace_id', (select workspace_id from hookspin.subscriptions where id = stale.subscription_id)
        )
        from hookspin.sealing_keys, hookspin.sealed_with(sealing_keys.id, 250) as stale
        where sealing_keys.id <> key_ids[1]
    ));
end $$;

-- Swaps each value that is still the one that was listed, and forgets keys that nothing uses.
-- It skips a busy subscription, which a later batch takes.
create or replace function hookspin.reseal(key_ids text[], changes jsonb) returns json
language plpgsql set enable_seqscan = off
as $$
declare
    change record;
    old_key text;
    resealed integer := 0;
begin
    perform hookspin.use_sealing_key(key_ids);
    for change in select * from jsonb_to_recordset(changes) as (subscription_id uuid, before text, after text) loop
        perform from hookspin.lanes where subscription_id = change.subscription_id for no key update skip locked;
        continue when not found;
        update hookspin.secrets set sealed = change.after where subscription_id = change.subscription_id and sealed = change.before;
        if not found then
            update hookspin.subscriptions set sealed_headers = change.after
            where id = change.subscription_id and sealed_headers = change.before;
        end if;
        if not found then
            update hookspin.subscriptions set sealed_second_secret = change.after
            where id = change.subscription_id and sealed_second_secret = change.before;
        end if;
        resealed := resealed + found::integer;
    end loop;

    for old_key in select id from hookspin.sealing_keys where id <> key_ids[1] for update skip locked loop
        delete from hookspin.sealing_keys where id = old_key and not exists (select from hookspin.sealed_with(old_key, 1));
    end loop;
    return json_build_object('resealed', resealed, 'done', not exists (select from hookspin.sealing_keys where id <> key_ids[1]));
end $$;

create or replace function hookspin.destroy_expired_secrets(how_many integer, at timestamptz) returns void
language plpgsql as $$
begin
    delete from hookspin.secrets where ctid = any (array(
        select ctid from hookspin.secrets where expires_at <= at limit how_many for update skip locked
    ));
end $$;
