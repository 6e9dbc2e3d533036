-- Puts two wrappers before each function `f` that the component calls, so that no function can
-- forget what they do:
--
--   call_f     a procedure that begins a fit transaction (functions/common/session.sql), and converts to and
--              from the few types that Spin knows. Only a procedure without a definer's rights may commit.
--              It returns an error as values, since some versions of Spin drop a raised one's SQLSTATE.
--   worker_f   a definer that admits only this ledger's component (functions/common/access.sql).

create function hookspin.install_spin_type(type regtype) returns regtype
language sql immutable as $$
    select case when type = any ('{boolean, integer, bigint, integer[], text[]}'::regtype[]) then type else 'text' end
$$;

create function hookspin.install_worker_call(target pg_proc) returns void
language plpgsql as $$
declare
    inputs record;
    outputs record;
begin
    select coalesce(string_agg(format('%I %s, ', name, hookspin.install_spin_type(type)), '' order by place), '') as declared,
        coalesce(string_agg(format('$%s::%s, ', place + 3, type::regtype), '' order by place), '') as converted,
        string_agg('$' || place, ', ' order by place) as passed
    into inputs from unnest(target.proargnames, target.proargtypes::oid[]) with ordinality as input (name, type, place);
    select coalesce(string_agg(format('out %I %s', attname, atttypid::regtype), ', ' order by attnum), 'out result text') as declared,
        string_agg(format('%1$I := returned.%1$I;', attname), ' ' order by attnum) as assignments
    into outputs from pg_type join pg_attribute on attrelid = typrelid where pg_type.oid = target.prorettype;

    perform hookspin.install_define(format(
$definer$create or replace function hookspin.worker_%1$s(%2$s) returns %3$s
language plpgsql security definer
set search_path = pg_catalog, pg_temp set lock_timeout = '5s' set timezone = 'UTC' set jit = off set enable_nestloop = on
as $body$
begin
    perform hookspin.require_worker(worker_key_ids);
    %4$s hookspin.%1$s(%5$s);
end $body$ $definer$,
        target.proname,
        concat_ws(', ', nullif(pg_get_function_arguments(target.oid), ''), 'worker_key_ids text[] default null'),
        target.prorettype::regtype, case target.prorettype when 'void'::regtype then 'perform' else 'return' end, inputs.passed
    ));
    perform hookspin.install_define(format(
$procedure$create or replace procedure hookspin.call_%s(hookspin.time_limit, application_name text, worker_key_ids text[], %s%s,
    out error_code text, out error_message text)
language plpgsql as $body$
declare
    returned %s;
    context pg_catalog.text;
begin
    call hookspin.begin_call(application_name);
    begin
        returned := hookspin.worker_%1$s(%5$sworker_key_ids);
        set constraints all immediate;
        %6$s
    exception when others or query_canceled or assert_failure then
        error_code := sqlstate;
        error_message := sqlerrm;
        if error_code !~ '^(PT|HS)' then
            get stacked diagnostics context = pg_exception_context;
            raise log 'hookspin.%1$s failed with SQLSTATE %%: %%', error_code, error_message using detail = context;
        end if;
    end;
end $body$ $procedure$,
        target.proname, inputs.declared, outputs.declared,
        case when outputs.assignments is null then 'pg_catalog.text' else target.prorettype::regtype::text end,
        -- Selecting from the function instead would write a large result to a temporary file.
        inputs.converted, coalesce(outputs.assignments, 'result := returned;')
    ));
end $$;

create function hookspin.install_worker_calls(names text[]) returns void
language sql as $$
    select hookspin.install_worker_call(pg_proc) from pg_proc
    where pronamespace = 'hookspin'::regnamespace and proname = any (names) and oid not in (select id from hookspin.install_stale())
$$;
