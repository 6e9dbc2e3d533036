-- Stopping one Spin process without interrupting an attempt.

-- An instance is a Spin process, by the name in its `instance` variable.
alter table hookspin.runs add instance text, add is_stopping boolean not null default false;

-- These start no more runs.
create table hookspin.stopped_instances (
    instance text collate "C" primary key,
    stopped_at timestamptz not null
);
