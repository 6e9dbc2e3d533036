-- The application states who may do what, inside its own transactions. These functions lock no
-- lane, so they cannot hold up a worker: they only ask that the next claim look again.
-- As in publish, a workspace id of any type becomes text through concat and never through a cast.

create or replace function hookspin.is_authorised(workspace_id text, connection_id uuid, agent_id uuid)
returns boolean
language plpgsql stable as $$
begin
    return exists (
        select from hookspin.connections
        join hookspin.grants on (grants.workspace_id, grants.connection_id) = (connections.workspace_id, connections.id)
        join hookspin.members on (members.workspace_id, members.user_id) = (connections.workspace_id, connections.user_id)
        join hookspin.consents on (consents.user_id, consents.client_id) = (connections.user_id, connections.client_id)
        join hookspin.clients on clients.id = connections.client_id
        where connections.workspace_id = is_authorised.workspace_id
            and connections.id = is_authorised.connection_id
            and grants.agent_id = is_authorised.agent_id
    );
end $$;

create or replace function hookspin.is_workspace_admin(workspace_id text, user_id uuid) returns boolean
language sql stable as $$
    select exists (
        select from hookspin.members
        where members.workspace_id = is_workspace_admin.workspace_id
            and members.user_id = is_workspace_admin.user_id
            and members.role in ('owner', 'admin')
    )
$$;

-- Null would match no row, so a revocation with a null id would seem to work and revoke nothing.
create or replace function hookspin.require_argument(name text, value anyelement) returns void
language sql as $$
    select hookspin.refuse('PT422', name || ' is required') where value is null
$$;

create or replace function hookspin.wake_connection(workspace_id text, connection_id uuid) returns void
language plpgsql as $$
begin
    perform hookspin.wake_lane(subscriptions.id)
    from hookspin.subscriptions
    where subscriptions.workspace_id = wake_connection.workspace_id
        and subscriptions.connection_id = wake_connection.connection_id
        and subscriptions.state <> 'deleted';
end $$;

create or replace function hookspin.set_member(workspace_id anycompatible, user_id uuid, role text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('user_id', user_id);
    if role is null or role not in ('owner', 'admin', 'member', 'guest') then
        perform hookspin.refuse('PT422', 'role must be owner, admin, member or guest');
    end if;
    insert into hookspin.members (workspace_id, user_id, role)
    values (concat(workspace_id), user_id, role)
    on conflict on constraint members_pkey do update set role = excluded.role;
end $$;

create or replace function hookspin.revoke_member(workspace_id anycompatible, user_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('user_id', user_id);
    delete from hookspin.members
    where members.workspace_id = concat(revoke_member.workspace_id) and members.user_id = revoke_member.user_id;
    perform hookspin.wake_connection(connections.workspace_id, connections.id)
    from hookspin.connections
    where connections.workspace_id = concat(revoke_member.workspace_id) and connections.user_id = revoke_member.user_id;
end $$;

create or replace function hookspin.set_client(client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.require_argument('client_id', client_id);
    insert into hookspin.clients (id) values (client_id) on conflict do nothing;
end $$;

create or replace function hookspin.revoke_client(client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.require_argument('client_id', client_id);
    delete from hookspin.clients where clients.id = client_id;
    perform hookspin.wake_connection(connections.workspace_id, connections.id)
    from hookspin.connections where connections.client_id = revoke_client.client_id;
end $$;

create or replace function hookspin.set_consent(user_id uuid, client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.require_argument('user_id', user_id);
    perform hookspin.require_argument('client_id', client_id);
    insert into hookspin.consents (user_id, client_id) values (user_id, client_id) on conflict do nothing;
end $$;

create or replace function hookspin.revoke_consent(user_id uuid, client_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.require_argument('user_id', user_id);
    perform hookspin.require_argument('client_id', client_id);
    delete from hookspin.consents
    where consents.user_id = revoke_consent.user_id and consents.client_id = revoke_consent.client_id;
    perform hookspin.wake_connection(connections.workspace_id, connections.id)
    from hookspin.connections
    where connections.user_id = revoke_consent.user_id and connections.client_id = revoke_consent.client_id;
end $$;

create or replace function hookspin.set_connection(
    workspace_id anycompatible, connection_id uuid, user_id uuid, client_id text
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    perform hookspin.require_argument('user_id', user_id);
    perform hookspin.require_argument('client_id', client_id);
    insert into hookspin.connections (workspace_id, id, user_id, client_id)
    values (concat(workspace_id), connection_id, user_id, client_id)
    on conflict on constraint connections_pkey do update set user_id = excluded.user_id, client_id = excluded.client_id;
    -- Its new user or client may lack what the old one had.
    perform hookspin.wake_connection(concat(workspace_id), connection_id);
end $$;

create or replace function hookspin.revoke_connection(workspace_id anycompatible, connection_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    delete from hookspin.connections
    where connections.workspace_id = concat(revoke_connection.workspace_id) and connections.id = connection_id;
    perform hookspin.wake_connection(concat(workspace_id), connection_id);
end $$;

create or replace function hookspin.set_grant(workspace_id anycompatible, connection_id uuid, agent_id uuid)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    perform hookspin.require_argument('agent_id', agent_id);
    insert into hookspin.grants (workspace_id, connection_id, agent_id)
    values (concat(workspace_id), connection_id, agent_id)
    on conflict on constraint grants_pkey do update set agent_id = excluded.agent_id;
    -- Naming another executor revokes the subscription that was bound to the old one.
    perform hookspin.wake_connection(concat(workspace_id), connection_id);
end $$;

create or replace function hookspin.revoke_grant(workspace_id anycompatible, connection_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.require_role('hookspin_authority');
    perform hookspin.check_workspace_id(concat(workspace_id));
    perform hookspin.require_argument('connection_id', connection_id);
    delete from hookspin.grants
    where grants.workspace_id = concat(revoke_grant.workspace_id) and grants.connection_id = revoke_grant.connection_id;
    perform hookspin.wake_connection(concat(workspace_id), connection_id);
end $$;
