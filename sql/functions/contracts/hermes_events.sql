-- The hermes contract's envelope: which task changed and who changed it.

create or replace function hookspin.task_event_types() returns text[]
language sql immutable as $$
    select '{task.assigned, task.updated, task.comment_added, task.completed, task.run_blocked}'::text[]
$$;

-- `new_status` is the status that the operation moved the task to, and `executor_id` the executor
-- that it left the task with.
create or replace function hookspin.task_event_type(operation text, new_status text default null, executor_id uuid default null)
returns text
language sql immutable as $$
    select case
        when operation = 'claim' or (operation = 'intervene' and executor_id is not null) then 'task.assigned'
        when operation = 'comment' then 'task.comment_added'
        when new_status in ('completed', 'done') then 'task.completed'
        when new_status = 'blocked' then 'task.run_blocked'
        else 'task.updated'
    end
$$;

-- `actor_id` and `connection_id` say who acted. `executor_id` only chooses the recipients.
create or replace function hookspin.publish_task_event(
    workspace_id anycompatible, event_type text, task_id uuid, task_version bigint, actor_id uuid,
    connection_id uuid, executor_id uuid, idempotency_key text default null
) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    workspace constant text := concat(workspace_id);
    event_id constant uuid := hookspin.new_event_id(hookspin.clock());
    body text;
    acting_agent_id uuid;
    recipients uuid[];
begin
    if (event_type = any (hookspin.task_event_types())) is not true then
        perform hookspin.refuse('PT422', 'a task event''s type must be one of ' || array_to_string(hookspin.task_event_types(), ', '));
    end if;
    perform hookspin.require_argument('task_id', task_id);
    perform hookspin.require_argument('actor_id', actor_id);
    if (task_version >= 0) is not true then
        perform hookspin.refuse('PT422', 'the task version must be a whole number that is not negative');
    end if;

    select to_json(envelope) into body from (
        select 1 as schema_version, event_id, event_type, hookspin.utc_text(hookspin.id_time(event_id)) as occurred_at,
            hookspin.envelope_workspace(workspace) as workspace_id, task_id, task_version, actor_id, connection_id,
            event_id as correlation_id
    ) as envelope;

    -- An agent that heard of its own changes would answer itself for ever. It may act under its own
    -- id, through the subscribed connection, or through another connection of its own.
    select grants.agent_id into acting_agent_id from hookspin.grants
    where grants.workspace_id = workspace and grants.connection_id = connection_id;
    recipients := array(
        select unnest(array[subscriber.id, subscriber.agent_id]) from hookspin.subscriptions as subscriber
        where subscriber.workspace_id = workspace and subscriber.state <> 'deleted'
            and (subscriber.agent_id = executor_id or not subscriber.filter_executor)
            and subscriber.agent_id <> actor_id
            and subscriber.agent_id is distinct from acting_agent_id
            and subscriber.connection_id is distinct from connection_id
    );
    return hookspin.store_envelope(
        workspace, 'hermes', event_id, event_type, body, '{event_id, occurred_at, correlation_id}', idempotency_key, recipients
    );
end $$;
