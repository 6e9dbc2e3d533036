-- Stopping one Spin process without interrupting an attempt, and histograms.

-- An instance is a Spin process, by the name in its `instance` variable.
alter table hookspin.runs add instance text, add is_stopping boolean not null default false;

-- These start no more runs.
create table hookspin.stopped_instances (
    instance text collate "C" primary key,
    stopped_at timestamptz not null
);

-- Counts by name, which functions/operations/tallies.sql defines.
alter table hookspin.runs add tally jsonb not null default '{}';
alter table hookspin.totals add tally jsonb not null default '{}';
