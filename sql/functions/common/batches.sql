-- How many rows one transaction of bulk work handles, so that none holds its locks for long.
create or replace function hookspin.batch_size() returns integer
language sql immutable as $$
    select 1000
$$;

-- The part of an exchange's row budget that cancelling leaves for claims.
create or replace function hookspin.claim_reserve() returns integer
language sql immutable as $$
    select hookspin.batch_size() / 4
$$;
