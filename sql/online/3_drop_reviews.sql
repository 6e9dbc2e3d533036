-- Not in the migration, since a transaction that began before it may still write here.
drop table if exists hookspin.reviews
