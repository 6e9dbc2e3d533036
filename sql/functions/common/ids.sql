-- Event ids are UUIDv7 with the microsecond in the twelve bits that follow the version, so ids
-- sort by time and a time range is an id range.
create or replace function hookspin.id_prefix(microseconds bigint) returns bytea
language sql immutable as $$
    select int8send(((microseconds / 1000) << 16) | (x'7000'::bigint + microseconds % 1000 * 4))
$$;

create or replace function hookspin.least_id() returns uuid
language sql immutable as $$
    select uuid '00000000-0000-0000-0000-000000000000'
$$;

create or replace function hookspin.new_event_id(at timestamptz) returns uuid
language plpgsql as $$
declare
    microseconds constant bigint := extract(epoch from at) * 1000000;
begin
    return encode(overlay(uuid_send(gen_random_uuid()) placing hookspin.id_prefix(microseconds) from 1), 'hex')::uuid;
end $$;

create or replace function hookspin.first_id_at(at timestamptz) returns uuid
language plpgsql immutable strict as $$
declare
    -- Callers pass times that users chose, and an id cannot hold them all.
    microseconds constant bigint := least(greatest(extract(epoch from at), 0), 253402300800) * 1000000;
begin
    return (encode(hookspin.id_prefix(microseconds), 'hex') || '0000000000000000')::uuid;
end $$;

-- The milliseconds since 1970 in an id's bytes.
create or replace function hookspin.id_milliseconds(id bytea) returns bigint
language sql immutable
return (get_byte(id, 0)::bigint << 40) | (get_byte(id, 1)::bigint << 32) | (get_byte(id, 2)::bigint << 24)
    | (get_byte(id, 3) << 16) | (get_byte(id, 4) << 8) | get_byte(id, 5);

create or replace function hookspin.id_time(id uuid) returns timestamptz
language sql stable
return timestamptz 'epoch' + interval '1 microsecond' * (
    hookspin.id_milliseconds(uuid_send(id)) * 1000 + ((get_byte(uuid_send(id), 6) & 15) * 256 + get_byte(uuid_send(id), 7)) / 4
);

create or replace function hookspin.sibling_id(event_id uuid, last_seven_bytes bytea) returns uuid
language sql immutable as $$
    select encode(overlay(uuid_send(event_id) placing last_seven_bytes from 10), 'hex')::uuid
$$;

-- Deriving the id makes a second delivery of an event to a subscription impossible, and keeps an
-- event's deliveries together in the primary key, which spares an index.
create or replace function hookspin.delivery_id(event_id uuid, subscription_id uuid) returns uuid
language sql immutable as $$
    select hookspin.sibling_id(event_id, substr(sha256(uuid_send(event_id) || uuid_send(subscription_id)), 1, 7))
$$;

create or replace function hookspin.first_sibling_id(event_id uuid) returns uuid
language sql immutable as $$
    select hookspin.sibling_id(event_id, E'\\x00000000000000')
$$;

create or replace function hookspin.last_sibling_id(event_id uuid) returns uuid
language sql immutable as $$
    select hookspin.sibling_id(event_id, E'\\xffffffffffffff')
$$;
