-- What the automcp and hermes envelopes share. Their bodies are built from typed fields, so no
-- free text can reach a receiver.

create or replace function hookspin.uuid_or_null(candidate text) returns uuid
language sql immutable as $$
    select substring(candidate collate "C", '(?i)^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid
$$;

create or replace function hookspin.envelope_workspace(workspace_id text) returns uuid
language plpgsql as $$
declare
    id constant uuid := hookspin.uuid_or_null(workspace_id);
begin
    if id is null then
        perform hookspin.refuse('PT422', 'run events and task events need a workspace id that is a UUID');
    end if;
    return id;
end $$;

-- `generated_keys` names the body's keys that hold the event's own id and time. A repeat under an
-- idempotency key must agree with the first event in all the others.
create or replace function hookspin.store_envelope(
    workspace_id text, contract text, event_id uuid, event_type text, body text, generated_keys text[],
    idempotency_key text, recipients uuid[] default null
) returns uuid
language plpgsql as $$
#variable_conflict use_variable
declare
    stored_id uuid;
begin
    perform hookspin.checked_body(workspace_id, event_type, body, idempotency_key, null);
    stored_id := hookspin.store_event(workspace_id, contract, event_id, event_type, body, idempotency_key, null, recipients);
    if stored_id <> event_id and body::jsonb - generated_keys <> (
        select events.body::jsonb - generated_keys from hookspin.events
        where events.workspace_id = workspace_id and events.id = stored_id
    ) then
        perform hookspin.refuse('PT409', 'this idempotency key was already used for a different event');
    end if;
    return stored_id;
end $$;
