-- What is outside the ledger and depends on it. `is_dropped` says that it goes with the schema.
-- $1 is the install script: a table or view in the schema that it does not name is the user's.
-- A function whose body is kept as text stays, and fails when it is next called.
with recursive doomed (classid, objid, objsubid) as (
    select 'pg_namespace'::regclass::oid, 'hookspin'::regnamespace::oid, 0
    union
    select next.* from doomed, lateral (
        select classid, objid, objsubid from pg_depend
        where refclassid = doomed.classid and refobjid = doomed.objid and doomed.objsubid in (0, refobjsubid)
        union all
        -- A part, such as a view's rule, takes its whole with it.
        select refclassid, refobjid, refobjsubid from pg_depend
        where classid = doomed.classid and objid = doomed.objid and objsubid = doomed.objsubid and deptype = 'i'
    ) as next
)
select pg_describe_object(classid, objid, objsubid) as description, true as is_dropped
from doomed, pg_identify_object(classid, objid, objsubid) as object,
    pg_identify_object_as_address(classid, objid, objsubid) as address
where not exists (
        select from pg_depend
        where (classid, objid, objsubid) = (doomed.classid, doomed.objid, doomed.objsubid) and deptype = 'i'
    )
    and (
        coalesce(object.schema, address.object_names[1]) not in ('hookspin', 'pg_toast')
        or classid = 'pg_publication_rel'::regclass
        or (object.type ~ '(table|view)$' and strpos($1, object.identity) = 0)
        or exists (
            select from pg_trigger join pg_proc on pg_proc.oid = tgfoid
            where classid = pg_trigger.tableoid and objid = pg_trigger.oid and pronamespace <> 'hookspin'::regnamespace
        )
    )
union all
select pg_describe_object(tableoid, oid, 0), false from pg_proc
where prosrc ~* '[[:<:]]hookspin"?[.]' and (tableoid, oid) not in (select classid, objid from doomed)
order by is_dropped desc, description
