-- The automcp contract's envelope: metadata about a run or an approval.
create or replace function hookspin.publish_run_event(
    workspace_id anycompatible, event_type text, app_id uuid, subject_id uuid, resource_version numeric, state text,
    idempotency_key text default null
) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    event_types constant text[] := '{run.state_changed, run.completed, run.failed, run.outcome_unknown, approval.required}'::text[];
    workspace constant text := concat(workspace_id);
    event_id constant uuid := hookspin.new_event_id(hookspin.clock());
    body text;
begin
    if (event_type = any (event_types)) is not true then
        perform hookspin.refuse('PT422', 'a run event''s type must be one of ' || array_to_string(event_types, ', '));
    end if;
    perform hookspin.require_argument('app_id', app_id);
    perform hookspin.require_argument('subject_id', subject_id);
    -- The upper bound is that of protobuf's uint64.
    if (resource_version between 0 and 18446744073709551615 and resource_version = trunc(resource_version)) is not true then
        perform hookspin.refuse('PT422', 'the resource version must be a whole number from 0 to 18446744073709551615');
    end if;
    if (state collate "C" ~ '^[A-Z][A-Z0-9_]{0,63}$') is not true then
        perform hookspin.refuse('PT422', 'the state must be an enum name of up to 64 characters, such as RUN_STATE_SUCCEEDED');
    end if;

    select to_json(envelope) into body from (
        select event_id as id, event_type as type, 1 as version, hookspin.utc_text(hookspin.id_time(event_id)) as "createdAt",
            hookspin.envelope_workspace(workspace) as "workspaceId", app_id as "appId", subject_id as "subjectId",
            trunc(resource_version)::text as "resourceVersion", state
    ) as envelope;
    return hookspin.store_envelope(workspace, 'automcp', event_id, event_type, body, '{id, createdAt}', idempotency_key);
end $$;
