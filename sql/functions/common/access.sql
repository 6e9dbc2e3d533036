-- Checks on the caller that grants alone cannot make.

-- A restore without privileges lets PUBLIC execute every function, this private one among them.
create or replace function hookspin.grants_are_lost() returns boolean
language sql stable as $$
    select has_function_privilege('public', 'hookspin.refuse(text, text)'::regprocedure, 'execute')
$$;

-- For use in a definer, where current_user is the ledger's owner. Whoever has the owner's rights has every role.
create or replace function hookspin.caller_has_role(role_name text) returns boolean
language sql stable as $$
    select (pg_has_role(caller, to_regrole(role_name), 'member') or pg_has_role(caller, current_user, 'member')) is true
    from coalesce(nullif(current_setting('role'), 'none'), session_user) as caller
$$;

-- Stands in for a definer's grant while grants are lost, so that the application goes on and nobody else gains anything.
create or replace function hookspin.require_role(role_name text) returns void
language plpgsql as $$
begin
    if hookspin.grants_are_lost() and not hookspin.caller_has_role(role_name) then
        raise insufficient_privilege using message = 'the ledger has lost its grants: run `hookspin migrate`';
    end if;
end $$;

-- Names the logins, or groups of logins, that may act as this ledger's component.
create or replace function hookspin.set_workers(variadic roles regrole[]) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    if (select bool_and(role is not null) from unnest(roles) as role) is not true then
        perform hookspin.refuse('PT422', 'name at least one role, and no null');
    end if;
    delete from hookspin.workers where true;
    insert into hookspin.workers select rolname from pg_roles where oid = any (roles);
end $$;

-- Null when the ledger names no role that exists, as when it is new or was restored on another server.
create or replace function hookspin.is_worker() returns boolean
language plpgsql as $$
begin
    return (select bool_or(pg_has_role(session_user, to_regrole(quote_ident(role_name)), 'member')) from hookspin.workers);
end $$;

-- Roles belong to the cluster, so hookspin_worker also holds the components of other ledgers.
-- A ledger that names no worker adopts the first component that has its sealing keys.
create or replace function hookspin.require_worker(key_ids text[]) returns void
language plpgsql as $$
begin
    if hookspin.grants_are_lost() then
        perform hookspin.refuse('HS003', 'the ledger has lost its grants: run `hookspin migrate`');
    end if;
    if hookspin.is_worker() or pg_has_role(session_user, current_user, 'member') then
        return;
    end if;
    perform pg_advisory_xact_lock(hashtext('hookspin.require_worker'));
    if hookspin.is_worker() is null and key_ids is not null then
        perform hookspin.require_sealing_keys(key_ids);
        insert into hookspin.workers values (session_user);
    elsif hookspin.is_worker() is not true then
        perform hookspin.refuse('HS003',
            'the login in database_url is not this ledger''s worker: check the database''s name, '
            'or as the ledger''s owner name the login with hookspin.set_workers');
    end if;
end $$;
