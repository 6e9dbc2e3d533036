-- The tables that always hold one row. A restore of the schema alone leaves them empty.
insert into hookspin.totals default values on conflict do nothing;
insert into hookspin.retention default values on conflict do nothing;
