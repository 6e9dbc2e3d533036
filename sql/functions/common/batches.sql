-- How many rows one transaction of bulk work handles, so that none holds its locks for long.
create or replace function hookspin.batch_size() returns integer
language sql immutable as $$
    select 1000
$$;
