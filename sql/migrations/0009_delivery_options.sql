-- The catalogue of event types, and a subscription's filter, template, second signature, verification and pulling.

alter type hookspin.category add value 'template_error';

create table hookspin.event_types (
    name text collate "C" primary key,
    description text not null,
    -- Both are JSON, kept as it was written.
    schema text,
    example text,
    deprecated boolean not null
);

alter table hookspin.subscriptions
    -- A subscription with no URL is pulled by whoever holds the token that has this digest.
    alter url drop not null,
    add pull_digest text,
    -- As its owner wrote it, and as the component compiled it.
    add filter jsonb,
    add filter_path jsonpath,
    add template text,
    -- Its form and header names.
    add second_signature jsonb,
    add sealed_second_secret text,
    add requires_verification boolean not null default false,
    -- When the current URL answered a challenge.
    add verified_at timestamptz;
create index subscriptions_by_second_sealing_key on hookspin.subscriptions (split_part(sealed_second_secret, '.', 1))
    where sealed_second_secret is not null;

alter table hookspin.former_filters add filter_path jsonpath;
