-- Every relation and function outside the system's schemas. A function's id is its negated oid.
with own_schemas as (
    select oid, nspname from pg_namespace where nspname !~ '^pg_' and nspname <> 'information_schema'
)
select class.oid::bigint as id, nspname::text as schema, relname::text as name, class.oid::regclass::text as label,
    pg_get_userbyid(relowner)::text as owner,
    relkind in ('m', 'f') as runs_as_owner,
    null::text as search_path,
    false as is_trigger,
    relkind = 'f' as is_opaque,
    false as is_for_applications,
    '{}'::text[] as words
from pg_class as class join own_schemas on own_schemas.oid = relnamespace
where relkind in ('r', 'p', 'v', 'm', 'f', 'S')
union all
select -proc.oid::bigint, nspname, proname, proc.oid::regprocedure::text,
    pg_get_userbyid(proowner),
    prosecdef,
    (select substr(setting, 13) from unnest(proconfig) as setting where starts_with(setting, 'search_path=')),
    prorettype in ('trigger'::regtype, 'event_trigger'::regtype),
    case
        when lanname in ('c', 'internal') then prosecdef
        when lanname in ('sql', 'plpgsql') then body.text ~* '\m(execute|\w+_to_xml\w*|dblink\w*|crosstab\d?|ts_stat)\M'
        else true
    end,
    nspname = 'hookspin' and exists (
        select from aclexplode(proacl) as granted
        where granted.grantee in (to_regrole('hookspin_publisher'), to_regrole('hookspin_authority'))
    ),
    -- A body kept as text has no recorded dependencies, so every name in it counts as a use.
    array(
        select distinct lower(regexp_replace(word[1], '"|\s*(\.)\s*', '\1', 'g'))
        from regexp_matches(prosrc, '(?:"[^"\n]+"|[\w$]+)(?:\s*\.\s*(?:"[^"\n]+"|[\w$]+))*', 'g') as word
        where lanname not in ('c', 'internal')
    )
from pg_proc as proc
join own_schemas on own_schemas.oid = pronamespace
join pg_language on pg_language.oid = prolang,
lateral (select concat(prosrc, pg_get_function_sqlbody(proc.oid)) as text) as body
