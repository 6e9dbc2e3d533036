-- The uses that the catalog records, with the rights that Postgres checks each against.
with uses as (
    select classid, objid, refclassid = 'pg_class'::regclass as is_relation,
        case refclassid when 'pg_class'::regclass then refobjid::bigint else -refobjid::bigint end as target
    from pg_depend where refclassid in ('pg_class'::regclass, 'pg_proc'::regclass)
)
select ev_class::bigint as source, target,
    case
        when not is_relation then 'caller'
        when ev_type = '1' and exists (
            select from pg_options_to_table(reloptions)
            where case option_name when 'security_invoker' then option_value::boolean end
        ) then 'caller'
        else 'owner'
    end as rights
from uses
join pg_rewrite on classid = 'pg_rewrite'::regclass and pg_rewrite.oid = objid
join pg_class on pg_class.oid = ev_class
where target <> ev_class::bigint
union
select -objid::bigint, target, 'caller' from uses where classid = 'pg_proc'::regclass
union
select tgrelid::bigint, -tgfoid::bigint, 'trigger' from pg_trigger where not tgisinternal
union
select inhparent::bigint, inhrelid::bigint, 'inherited' from pg_inherits
