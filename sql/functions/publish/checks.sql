create or replace function hookspin.is_plain_name(name text) returns boolean
language sql immutable as $$
    select coalesce(octet_length(name) between 1 and 255 and name collate "C" !~ E'[\\x01-\\x1f\\x7f-\\x9f]', false)
$$;

create or replace function hookspin.is_event_type(name text) returns boolean
language sql immutable as $$
    select coalesce(octet_length(name) <= 255 and name collate "C" ~ '^[A-Za-z0-9_][A-Za-z0-9_.:/-]*$', false)
$$;

create or replace function hookspin.is_tenant(workspace_id text) returns boolean
language sql immutable as $$
    select hookspin.is_plain_name(workspace_id) and workspace_id <> hookspin.own_workspace()
$$;

create or replace function hookspin.largest_body() returns integer
language sql immutable as $$
    select 1048576
$$;

create or replace function hookspin.deepest_body() returns integer
language sql immutable as $$
    select 128
$$;

create or replace function hookspin.check_workspace_id(workspace_id text) returns void
language plpgsql as $$
begin
    if not hookspin.is_plain_name(workspace_id) then
        perform hookspin.refuse('PT422', 'a workspace id must be 1 to 255 bytes with no control characters');
    end if;
end $$;

-- Matches text that nests at most this deep. It also takes text that ends early or closes too much,
-- so that the JSON parser gets to name those faults.
create or replace function hookspin.shallow_json_pattern(levels integer) returns text
language plpgsql immutable as $$
declare
    flat constant text := E'[^][{}"]|"(?:[^"\\\\]|\\\\.)*(?:"|\\\\?$)';
begin
    return '^' || repeat('(?:' || flat || '|[[{]', levels) || '(?:' || flat || ')*' || repeat('(?:[]}]|$))*', levels) || '(?:[]}]|$)';
end $$;

-- Whether JSON text nests deeper than the limit. Postgres's parser would only run out of stack.
create or replace function hookspin.nests_deeper_than(payload text, levels integer) returns boolean
language sql immutable as $$
    select 2 * octet_length(payload) - octet_length(replace(payload, '[', '')) - octet_length(replace(payload, '{', '')) > levels
        and payload collate "C" !~ hookspin.shallow_json_pattern(levels)
$$;

-- Whether JSON text is a string that holds a JSON object or array, as when a driver encodes what was already encoded.
create or replace function hookspin.is_encoded_twice(body text) returns boolean
language plpgsql immutable as $$
begin
    return json_typeof((body::json #>> '{}')::json) in ('object', 'array');
exception when data_exception or statement_too_complex then
    return false;
end $$;

create or replace function hookspin.check_event_type(event_type text) returns void
language sql as $$
    select hookspin.refuse('PT422', 'an event type must be 1 to 255 letters, digits and _ . : / -, such as invoice.paid')
    where not hookspin.is_event_type(event_type)
$$;

-- Refuses a bad event, or returns its body. A transaction pays to prepare each expression that it
-- reaches, so a good event reaches few.
create or replace function hookspin.checked_body(
    workspace_id text, event_type text, body text, idempotency_key text, ordering_key text
) returns text
language plpgsql as $$
begin
    if hookspin.grants_are_lost() then
        perform hookspin.require_role('hookspin_publisher');
    end if;
    if octet_length(body) > hookspin.largest_body() then
        perform hookspin.refuse('PT413', format('the payload is %s bytes, and the limit is 1 MiB', octet_length(body)));
    elsif not hookspin.is_event_type(event_type) then
        perform hookspin.check_event_type(event_type);
    elsif coalesce(idempotency_key, ordering_key) is not null then
        if idempotency_key is not null and not hookspin.is_plain_name(idempotency_key) then
            perform hookspin.refuse('PT422', 'an idempotency key must be 1 to 255 bytes with no control characters');
        elsif ordering_key is not null and not hookspin.is_plain_name(ordering_key) then
            perform hookspin.refuse('PT422', 'an ordering key must be 1 to 255 bytes with no control characters');
        end if;
    end if;
    if body is null then
        perform hookspin.refuse('PT422', 'the payload must be JSON, and is NULL');
    elsif hookspin.nests_deeper_than(body, hookspin.deepest_body()) then
        perform hookspin.refuse('PT422', 'the payload nests deeper than the limit of 128 levels');
    elsif ascii(ltrim(left(body, 64), E' \t\r\n')) = ascii('"') and hookspin.is_encoded_twice(body) then
        perform hookspin.refuse('PT422',
            'the payload is a string that holds JSON, so it was encoded twice: pass either the object or its JSON text, and encode it once');
    elsif not hookspin.is_tenant(workspace_id) then
        perform hookspin.check_workspace_id(workspace_id);
        perform hookspin.refuse('PT422', 'the workspace _hookspin is reserved for Hookspin''s own events');
    end if;
    -- The cast checks the syntax and keeps every byte.
    return body::json::text;
end $$;
