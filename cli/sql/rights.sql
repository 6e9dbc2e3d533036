-- What the role named by $1, which may be `public`, holds a privilege on.
select id, has_schema_privilege($1::name, schema, 'usage') as can_name, can_write
from (
    select oid::bigint as id, relnamespace as schema,
        has_any_column_privilege($1::name, oid, 'select') as can_read,
        has_any_column_privilege($1::name, oid, 'insert, update')
            or has_table_privilege($1::name, oid, 'delete, truncate, trigger') as can_write
    from pg_class where relkind in ('r', 'p', 'v', 'm', 'f', 'S')
    union all
    select -oid::bigint, pronamespace, has_function_privilege($1::name, oid, 'execute'), false from pg_proc
    where pronamespace <> 'pg_catalog'::regnamespace
) as held
where can_read or can_write
