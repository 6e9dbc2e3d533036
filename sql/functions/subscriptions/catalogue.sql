-- The application's catalogue of event types. Publishing never reads it.

create or replace function hookspin.event_type_json(listed hookspin.event_types) returns json
language sql stable as $$
    select json_build_object(
        'name', listed.name, 'description', listed.description, 'schema', listed.schema::json, 'example', listed.example::json, 'deprecated', listed.deprecated)
$$;

-- Without `how_many`, all of them.
create or replace function hookspin.list_event_types(after text, how_many integer) returns json
language sql stable as $$
    select to_json(array(
        select hookspin.event_type_json(event_types) from hookspin.event_types where name > coalesce(after, '') order by name limit how_many
    ))
$$;

create or replace function hookspin.find_event_type(name text) returns hookspin.event_types
language plpgsql stable as $$
#variable_conflict use_variable
declare
    listed hookspin.event_types;
begin
    select * into listed from hookspin.event_types where event_types.name = name;
    if not found then
        perform hookspin.refuse('PT404', 'the catalogue has no such event type');
    end if;
    return listed;
end $$;

create or replace function hookspin.get_event_type(name text) returns json
language sql stable as $$
    select hookspin.event_type_json(hookspin.find_event_type(name))
$$;

create or replace function hookspin.example_of(event_type text) returns text
language plpgsql stable as $$
declare
    example constant text := (hookspin.find_event_type(event_type)).example;
begin
    if example is null then
        perform hookspin.refuse('PT422', format('the catalogue has no example of %s', event_type));
    end if;
    return example;
end $$;

-- `given` is an array of the table's rows. If it is the whole catalogue, every other type is removed.
create or replace function hookspin.put_event_types(given json, is_whole boolean) returns json
language plpgsql as $$
declare
    types constant hookspin.event_types[] := array(select json_populate_recordset(null::hookspin.event_types, given));
    changes json;
begin
    perform pg_advisory_xact_lock(hashtext('hookspin.event_types'));
    perform hookspin.refuse('PT422', format('%s: %s', to_json(left(name, 80)), fault)) from unnest(types), lateral (
        select case
            when not hookspin.is_event_type(name) then 'a name must be 1 to 255 letters, digits and _ . : / -, such as invoice.paid'
            when hookspin.nests_deeper_than(example, hookspin.deepest_body()) then 'the example nests deeper than the limit of 128 levels'
        end
    ) as checked (fault) where fault is not null;
    perform hookspin.refuse('PT422', format('%s is listed twice', name)) from unnest(types) group by name having count(*) > 1;

    select json_build_object(
        'added', coalesce(array_agg(name order by name) filter (where stored.name is null), '{}'),
        'changed', coalesce(array_agg(name order by name) filter (where stored.name = wanted.name and row(stored.*) is distinct from row(wanted.*)), '{}'),
        'removed', coalesce(array_agg(name order by name) filter (where is_whole and wanted.name is null), '{}')
    ) into changes from hookspin.event_types as stored full join unnest(types) as wanted using (name);
    delete from hookspin.event_types where is_whole or name in (select name from unnest(types));
    insert into hookspin.event_types select * from unnest(types);

    -- The export holds it all in memory.
    perform hookspin.refuse('PT422', 'the catalogue may hold at most 2,000 types and 2 MiB') from hookspin.event_types
    having count(*) > 2000 or sum(octet_length(concat(name, description, schema, example))) > 2 * 1048576;
    return changes;
end $$;

create or replace function hookspin.delete_event_type(name text) returns void
language sql as $$
    delete from hookspin.event_types where event_types.name = (select listed.name from hookspin.find_event_type(delete_event_type.name) as listed)
$$;

-- The first of these patterns that matches nothing in the catalogue, with every name there. It is null if there is no catalogue.
create or replace function hookspin.find_unlisted(event_types text[]) returns json
language sql stable as $$
    select json_build_object('pattern', given, 'names', array(select name from hookspin.event_types order by name))
    from hookspin.checked_filter(event_types) as checked, unnest(checked, hookspin.patterns_of(checked)) as wanted (given, pattern)
    where exists (select from hookspin.event_types) and not exists (select from hookspin.event_types where name like pattern)
    limit 1
$$;
