-- The application's facts about people and agents, which it states through the functions in
-- authority.sql. A row is a fact that holds now, and revoking deletes it. There are no foreign
-- keys, so that the application's triggers may state the facts in any order.

create table hookspin.members (
    workspace_id text collate "C" not null,
    user_id uuid not null,
    role text not null constraint member_role_is_known check (role in ('owner', 'admin', 'member', 'guest')),
    primary key (workspace_id, user_id)
);

-- The OAuth clients that agents may connect through.
create table hookspin.clients (
    id text collate "C" primary key
);

-- A user's consent that a client acts for them.
create table hookspin.consents (
    user_id uuid not null,
    client_id text collate "C" not null,
    primary key (user_id, client_id)
);

-- An agent's active link to a workspace, which a user made through a client.
create table hookspin.connections (
    workspace_id text collate "C" not null,
    id uuid not null,
    user_id uuid not null,
    client_id text collate "C" not null,
    primary key (workspace_id, id)
);
create index connections_by_user on hookspin.connections (user_id);
create index connections_by_client on hookspin.connections (client_id);

-- A connection's write grant, which names the executor that the connection acts as.
create table hookspin.grants (
    workspace_id text collate "C" not null,
    connection_id uuid not null,
    agent_id uuid not null,
    primary key (workspace_id, connection_id)
);
