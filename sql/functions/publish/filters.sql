-- Payload filters. The component compiles each to a jsonpath, which is matched in the publisher's transaction.

-- jsonb cannot hold \u0000 or half of a surrogate pair. No filter may hold \u0001, so that compares as \u0000 would.
-- Afterwards every quotation mark begins or ends a string.
create or replace function hookspin.with_storable_strings(body text) returns text
language sql immutable as $$
    -- Whole pairs are hidden behind a control character meanwhile. Looking around each half instead takes quadratic time.
    select replace(regexp_replace(regexp_replace(
        replace(replace(replace(body, E'\\\\', E'\\u005c'), E'\\"', E'\\u0022'), E'\\u0000', E'\\u0001') collate "C",
        E'\\\\u(d[89ab]..)\\\\u(d[c-f]..)', E'\x01\\1\x01\\2', 'gi'), E'\\\\ud[89a-f]..', E'\\\\ufffd', 'gi'), E'\x01', E'\\u')
$$;

-- A number that numeric can hold, and that compares with any double as this one does.
create or replace function hookspin.storable_number(number text) returns text
language sql immutable as $$
    select case when digits = '' then '0' else
        concat(substring(number, '^-'), '0.', left(digits, 800), case when length(digits) > 800 then '1' end, 'e',
            greatest(least(length(whole) - length(whole || fraction) + length(significant) + exponent, 1000), -1000))
    end
    from string_to_array(lower(ltrim(number, '-')), 'e') as parts,
        split_part(parts[1], '.', 1) as whole, split_part(parts[1], '.', 2) as fraction,
        ltrim(whole || fraction, '0') as significant, rtrim(significant, '0') as digits,
        lateral (select case when starts_with(parts[2], '-') then -1 else 1 end * concat('0', left(ltrim(parts[2], '+-0'), 10))::bigint) as power (exponent)
$$;

create or replace function hookspin.with_storable_numbers(body text) returns text
language sql immutable as $$
    select string_agg(case when token[1] ~ '^[-0-9]' and (length(token[1]) > 200 or token[1] ~ '[eE][-+]?[0-9]{4}') then hookspin.storable_number(token[1]) else token[1] end, '')
    from regexp_matches(body collate "C", '"[^"]*"|[-0-9][-+.0-9eE]*|[^-0-9"]+', 'g') as token
$$;

-- A body as filters see it. This never fails for JSON, since that would fail the application's transaction.
create or replace function hookspin.filterable(body text) returns jsonb
language plpgsql stable as $$
begin
    return body::jsonb;
exception when data_exception then
    body := hookspin.with_storable_strings(body);
    begin
        return body::jsonb;
    exception when data_exception then
        return hookspin.with_storable_numbers(body)::jsonb;
    end;
end $$;

-- A comparison with a missing field, or across types, is unknown and so does not pass.
create or replace function hookspin.passes(filter_path jsonpath, payload jsonb) returns boolean
language sql immutable as $$
    select filter_path is null or (payload @@ filter_path) is true
$$;

-- How a filter would judge a workspace's latest events of some types.
create or replace function hookspin.preview_filter(caller text, workspace_id text, filter_path jsonpath, event_types text[]) returns json
language plpgsql stable set enable_seqscan = off set enable_sort = off as $$
#variable_conflict use_variable
declare
    patterns constant text[] := hookspin.patterns_of(hookspin.checked_filter(event_types));
begin
    return to_json(array(
        select hookspin.event_json(caller, event.id, event.type, event.contract, event.idempotency_key, event.ordering_key, event.created_at)
            || jsonb_build_object('matches', hookspin.passes(filter_path, hookspin.filterable(event.body)))
        from unnest(hookspin.newest_events(workspace_id, null, hookspin.first_id_at('infinity'), 500)) as recent (id), lateral (
            select * from hookspin.events where events.workspace_id = workspace_id and events.id between recent.id and recent.id order by events.id limit 1
        ) as event
        where event.contract = 'standard' and not event.is_test and coalesce(event.type like any (patterns), true)
        limit 20
    ));
end $$;
