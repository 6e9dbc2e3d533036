-- Whether runs are failing, and why. A run records the fault that stops it, and a run that works
-- clears it.

create or replace function hookspin.record_run_fault(cause text, message text, was_recording boolean default false) returns void
language plpgsql as $$
begin
    insert into hookspin.run_fault (cause, message, was_recording, failed_at) values (cause, message, was_recording, hookspin.clock())
    on conflict (only_row) do update set
        cause = excluded.cause, message = excluded.message, was_recording = excluded.was_recording, failed_at = excluded.failed_at;
end $$;

-- A run that began before the fault must outlast it, since the fault may be about to reach it too.
-- A pooler loses statements only now and then, so one good exchange does not show that it is mended.
create or replace function hookspin.clear_run_fault(run_started_at timestamptz, has_recorded boolean, at timestamptz) returns void
language plpgsql as $$
begin
    delete from hookspin.run_fault where only_row = (
        select only_row from hookspin.run_fault
        where failed_at > at + interval '1 second' or failed_at <= case
            when cause = 'pooler' then at - interval '1 minute'
            -- Results that could not be recorded are tried again only after their lease.
            when cause = 'database' and was_recording then case when has_recorded then at - hookspin.lease_duration() end
            else greatest(run_started_at, at - interval '2 seconds')
        end
        for update skip locked
    );
end $$;

create or replace function hookspin.has_died(run hookspin.runs, at timestamptz) returns boolean
language sql stable as $$
    select run.ended_at is null and not hookspin.is_alive(run, at)
$$;

-- A host that kills runs leaves them no way to say so. One restart of the host kills several at
-- once, so it takes a death after a death, and no run since that has lasted.
create or replace function hookspin.runs_keep_dying(at timestamptz) returns boolean
language sql stable as $$
    select exists (
        select from hookspin.runs as first, hookspin.runs as second
        where hookspin.has_died(first, at) and hookspin.has_died(second, at)
            and second.started_at > first.seen_at and second.seen_at > at - interval '5 minutes'
            and not exists (
                select from hookspin.runs as later
                where later.seen_at > second.seen_at and later.ended_at is null and not hookspin.has_died(later, at)
                    and later.seen_at - later.started_at > second.seen_at - second.started_at + interval '2 seconds'
            )
    )
$$;

-- Raises what would stop a run now. Otherwise returns what has stopped runs lately, if anything.
create or replace function hookspin.check_fitness(schema_version integer, key_ids text[]) returns json
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    fault json;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    if current_setting('transaction_read_only')::boolean then
        raise read_only_sql_transaction;
    end if;
    select json_build_object('cause', cause, 'message', message) into fault
    from hookspin.run_fault where failed_at > at - interval '5 minutes';
    if not found and hookspin.runs_keep_dying(at) then
        fault := json_build_object('cause', 'host', 'message',
            'They stop without finishing: see Spin''s log, and check its limits on memory and time.');
    end if;
    return json_build_object('fault', fault, 'is_migrating', exists (select from hookspin.migrations where is_unfinished));
end $$;
