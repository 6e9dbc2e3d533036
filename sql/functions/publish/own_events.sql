create or replace function hookspin.own_event_body(event_type text, at timestamptz, data json) returns text
language sql stable as $$
    select json_build_object(
        'type', event_type, 'timestamp', to_char(at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'data', data
    )::text
$$;

-- Publishes one of Hookspin's own events. Trouble in delivering those is not announced in turn.
create or replace function hookspin.announce(about_workspace_id text, event_type text, data json) returns void
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    if about_workspace_id <> hookspin.own_workspace() then
        perform hookspin.store_event(
            hookspin.own_workspace(), 'standard', hookspin.new_event_id(at), event_type,
            hookspin.own_event_body(event_type, at, data)
        );
    end if;
end $$;
