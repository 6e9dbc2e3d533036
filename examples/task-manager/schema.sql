-- A task manager that tells agents about their tasks. Load it as a role that has been granted
-- hookspin_publisher and hookspin_authority.

create schema task_manager;

create table task_manager.members (
    workspace_id uuid not null,
    user_id uuid not null,
    role text not null,
    primary key (workspace_id, user_id)
);

-- An agent's link to a workspace. It may write, as that executor, while agent_id is set.
create table task_manager.connections (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null,
    user_id uuid not null,
    client_id text not null,
    agent_id uuid
);

-- Every write says who made it: actor_id, and connection_id unless that was a human.
create table task_manager.tasks (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null,
    title text not null,
    status text not null default 'open' check (status in ('open', 'running', 'blocked', 'done')),
    executor_id uuid,
    version bigint not null default 1,
    actor_id uuid not null,
    connection_id uuid
);

create table task_manager.comments (
    id uuid primary key default gen_random_uuid(),
    task_id uuid not null references task_manager.tasks,
    body text not null,
    actor_id uuid not null,
    connection_id uuid
);

create function task_manager.state_member() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if tg_op <> 'INSERT' then
        perform hookspin.revoke_member(old.workspace_id, old.user_id);
    end if;
    if tg_op <> 'DELETE' then
        perform hookspin.set_member(new.workspace_id, new.user_id, new.role);
    end if;
    return null;
end $$;

create trigger state_member after insert or update or delete on task_manager.members
for each row execute function task_manager.state_member();

create function task_manager.state_connection() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if tg_op <> 'INSERT' then
        perform hookspin.revoke_connection(old.workspace_id, old.id);
        perform hookspin.revoke_grant(old.workspace_id, old.id);
    end if;
    if tg_op <> 'DELETE' then
        perform hookspin.set_connection(new.workspace_id, new.id, new.user_id, new.client_id);
        if new.agent_id is not null then
            perform hookspin.set_grant(new.workspace_id, new.id, new.agent_id);
        end if;
    end if;
    return null;
end $$;

create trigger state_connection after insert or update or delete on task_manager.connections
for each row execute function task_manager.state_connection();

create function task_manager.next_version() returns trigger
language plpgsql as $$
begin
    new.version := old.version + 1;
    return new;
end $$;

create trigger next_version before update on task_manager.tasks
for each row execute function task_manager.next_version();

create function task_manager.publish_task_change() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    operation constant text := case
        when new.executor_id is not distinct from old.executor_id then 'edit'
        when new.connection_id is null then 'intervene'
        when new.executor_id is not null then 'claim'
        else 'release'
    end;
begin
    perform hookspin.publish_task_event(
        new.workspace_id, hookspin.task_event_type(operation, nullif(new.status, old.status), new.executor_id),
        new.id, new.version, new.actor_id, new.connection_id, new.executor_id
    );
    return null;
end $$;

create trigger publish_task_change after insert or update on task_manager.tasks
for each row execute function task_manager.publish_task_change();

create function task_manager.publish_comment() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.publish_task_event(
        task.workspace_id, hookspin.task_event_type('comment'),
        task.id, task.version, new.actor_id, new.connection_id, task.executor_id
    )
    from task_manager.tasks as task where task.id = new.task_id;
    return null;
end $$;

create trigger publish_comment after insert on task_manager.comments
for each row execute function task_manager.publish_comment();

-- Whoever may execute a trigger function may attach it to a table of their own, and so state anything.
revoke execute on all functions in schema task_manager from public;
