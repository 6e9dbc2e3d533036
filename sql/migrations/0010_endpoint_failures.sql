-- Each subscription's failed attempts, in periods of ten minutes, by which the overview ranks endpoints.
create table hookspin.endpoint_failures (
    subscription_id uuid not null references hookspin.subscriptions on delete cascade,
    period timestamptz not null,
    failures integer not null,
    last_category hookspin.category not null,
    last_status smallint,
    primary key (subscription_id, period)
);
create index endpoint_failures_by_period on hookspin.endpoint_failures (period);

insert into hookspin.endpoint_failures
select subscription_id, date_bin('10 minutes', failed_at, 'epoch'), failures, last_category, last_status from hookspin.lanes
where failing_since is not null and (failed_at, last_category) is not null;
