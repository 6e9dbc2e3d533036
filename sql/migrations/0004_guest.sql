-- Under a publication, Postgres refuses to update or delete in a table that has no replica identity.
alter table hookspin.outages replica identity full;
alter table hookspin.former_filters replica identity full;

alter table hookspin.migrations
    add column checksum text,
    -- Set on the latest one until the steps in sql/online have all run.
    add column is_unfinished boolean not null default false;

-- The roles that may act as this ledger's component. Names, unlike ids, survive a dump.
create table hookspin.workers (
    role_name text collate "C" primary key
);

-- What stopped the last run that failed, until a run works again.
create table hookspin.run_fault (
    only_row boolean primary key default true constraint run_fault_has_one_row check (only_row),
    cause text not null,
    message text not null,
    -- Whether the call held results. If so, only one that records some shows that it is mended.
    was_recording boolean not null,
    failed_at timestamptz not null
);
