-- The slots that each of a claim's requests takes, on average.
alter table hookspin.claims add request_slots smallint not null default 1;
