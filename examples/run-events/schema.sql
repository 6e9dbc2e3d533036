-- Runs and approvals that publish their metadata. Load it as a role that has been granted
-- hookspin_publisher.

create schema automation;

create table automation.runs (
    id uuid primary key default gen_random_uuid(),
    workspace_id uuid not null,
    app_id uuid not null,
    state text not null default 'RUN_STATE_QUEUED',
    version bigint not null default 1,
    -- This never leaves the database: a receiver that may see it asks the application.
    output text
);

create table automation.approvals (
    id uuid primary key default gen_random_uuid(),
    run_id uuid not null references automation.runs,
    state text not null default 'APPROVAL_STATE_PENDING',
    version bigint not null default 1,
    question text not null
);

create function automation.next_version() returns trigger
language plpgsql as $$
begin
    new.version := old.version + 1;
    return new;
end $$;

create trigger next_version before update on automation.runs
for each row execute function automation.next_version();
create trigger next_version before update on automation.approvals
for each row execute function automation.next_version();

create function automation.publish_run_state() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    event_type constant text := case new.state
        when 'RUN_STATE_SUCCEEDED' then 'run.completed'
        when 'RUN_STATE_FAILED' then 'run.failed'
        when 'RUN_STATE_OUTCOME_UNKNOWN' then 'run.outcome_unknown'
        else 'run.state_changed'
    end;
begin
    if new.state is distinct from old.state then
        perform hookspin.publish_run_event(new.workspace_id, event_type, new.app_id, new.id, new.version, new.state);
    end if;
    return null;
end $$;

create trigger publish_run_state after insert or update on automation.runs
for each row execute function automation.publish_run_state();

create function automation.publish_approval() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform hookspin.publish_run_event(run.workspace_id, 'approval.required', run.app_id, new.id, new.version, new.state)
    from automation.runs as run where run.id = new.run_id;
    return null;
end $$;

create trigger publish_approval after insert on automation.approvals
for each row when (new.state = 'APPROVAL_STATE_PENDING') execute function automation.publish_approval();

-- Whoever may execute a trigger function may attach it to a table of their own, and so publish anything.
revoke execute on all functions in schema automation from public;
