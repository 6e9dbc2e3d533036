-- What recording a claim's results would otherwise look up.
alter table hookspin.claims
    -- Its subscription is bound to a connection, whose authority must be checked again.
    add is_bound boolean not null default true,
    -- Its lane's requests under way once it had begun.
    add in_flight integer not null default 0;
