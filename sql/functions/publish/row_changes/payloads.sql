-- A change's payload. A row's values are JSON text, one for each of its watch's columns.

create type hookspin.row_event as (workspace_id text, type text, body text, ordering_key text);

-- `coalesce` turns a domain into its base type.
create or replace function hookspin.value_json(value anyelement) returns text
language plpgsql stable as $$
begin
    return coalesce(case
        when pg_typeof(coalesce(value, null))::oid < 16384 then to_json(value)::text else hookspin.users_type_json(coalesce(value, null))
    end, 'null');
end $$;

-- As to_json, for a type that is not built in. to_json calls a type's own cast, which here would run with the ledger's
-- rights. So it gets only a type whose owner has those already, and never one that holds other types.
create or replace function hookspin.users_type_json(value anyelement) returns text
language plpgsql stable strict as $$
declare
    type record;
    result text;
begin
    select typrelid, pg_has_role(typowner, current_user, 'member') as is_trusted, typsubscript <> 0 and typelem <> 0 as has_elements
    into type from pg_type where oid = pg_typeof(value);
    if type.has_elements then
        select '[' || coalesce(string_agg(hookspin.value_json(element), ','), '') || ']' into result from (select unnest(value) as element) as elements;
    elsif type.typrelid <> 0 then
        execute (
            select format($sql$select '{' || array_to_string(array[%s]::text[], ',') || '}'$sql$, string_agg(
                format('%L || hookspin.value_json(($1).%I)', to_json(attname) || ':', attname), ', ' order by attnum))
            from pg_attribute where attrelid = type.typrelid and attnum > 0 and not attisdropped
        ) into result using value;
    elsif type.is_trusted then
        result := to_json(value);
    else
        result := to_json(format('%s', value));
    end if;
    return result;
end $$;

create or replace function hookspin.change_body(watch hookspin.watch, type text, data text[], previous text[], ending text) returns text
language sql stable as $$
    select concat('{"data": ', format(watch.data_template, variadic data), ', "type": "', type, '", "previous": ',
        case when previous is null then 'null' else format(watch.data_template, variadic previous) end, ending, '}')
$$;

-- A write must not fail for what it holds. Values that nest too deep become null, as do the largest until the rest fits.
create or replace function hookspin.trimmed_change_body(watch hookspin.watch, type text, data text[], previous text[]) returns text
language plpgsql stable as $$
declare
    largest record;
    omitted text[];
    body text := hookspin.change_body(watch, type, data, previous, null);
begin
    for largest in
        select side, place, hookspin.nests_deeper_than(value, hookspin.deepest_body() - 2) as is_too_deep
        from (select 'previous', * from unnest(previous) with ordinality union all select 'data', * from unnest(data) with ordinality)
            as listed (side, value, place)
        order by is_too_deep desc, octet_length(value) desc, side desc
    loop
        exit when not largest.is_too_deep and octet_length(body) <= hookspin.largest_body();
        if largest.side = 'data' then
            data[largest.place] := 'null';
        else
            previous[largest.place] := 'null';
        end if;
        omitted := omitted || (largest.side || '.' || watch.columns[largest.place]);
        body := hookspin.change_body(watch, type, data, previous, ', "omitted": ' || to_json(omitted));
    end loop;
    return body;
end $$;

create or replace function hookspin.row_event_of(watch hookspin.watch, workspace_id text, change text, data text[], previous text[] default null)
returns hookspin.row_event
language plpgsql stable as $$
declare
    type constant text := watch.prefix || '.' || change;
    body text := hookspin.change_body(watch, type, data, previous, null);
begin
    if octet_length(body) > hookspin.largest_body() or hookspin.nests_deeper_than(body, hookspin.deepest_body()) then
        body := hookspin.trimmed_change_body(watch, type, data, previous);
    end if;
    -- A hash fits the limits of a key, whatever the columns hold.
    return (workspace_id, type, body, encode(sha256(convert_to(watch.prefix || format(watch.key_template, variadic data), 'UTF8')), 'hex'));
end $$;
