-- The only clock. Unlike now(), it moves while a transaction waits for a lock.
create or replace function hookspin.clock() returns timestamptz
language sql volatile as $$
    select pg_catalog.clock_timestamp()
$$;

create or replace function hookspin.lease_duration() returns interval
language sql immutable as $$
    select interval '60 seconds'
$$;
