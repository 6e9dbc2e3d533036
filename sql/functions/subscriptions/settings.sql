-- Settings arrive as a JSON object of the table's own columns, whose bounds the component has
-- checked. A column that is absent keeps its value.

-- The subscription as it would be with these settings, checked against its contract.
create or replace function hookspin.with_settings(subscription hookspin.subscriptions, settings jsonb, caller text)
returns hookspin.subscriptions
language plpgsql as $$
begin
    -- A setting that was ignored could be a filter, and the endpoint would then get every event.
    if settings - array[
        'url', 'description', 'event_types', 'ordered', 'wait_seconds', 'max_in_flight', 'rate_count', 'rate_seconds',
        'capture_responses', 'sealed_headers', 'header_names', 'timeout_seconds', 'batch_events', 'external_id', 'metadata',
        'filter', 'filter_path', 'template', 'second_signature', 'sealed_second_secret', 'requires_verification', 'filter_executor'
    ] <> '{}' then
        raise exception using errcode = 'HS001', message =
            'The database does not know a setting: run `hookspin migrate` and deploy the component from the same release.';
    elsif caller = 'workspace' and settings ?| '{external_id, metadata}' then
        perform hookspin.refuse('PT403', 'externalId and metadata are the application''s, and a workspace token cannot set them');
    elsif subscription.url is null and subscription.created_at is not null and settings ? 'url' then
        perform hookspin.refuse('PT422', 'a subscription that is pulled cannot have a url: make another');
    elsif settings ->> 'url' <> subscription.url then
        subscription.verified_at := null;
    end if;
    subscription := jsonb_populate_record(subscription, settings);
    subscription.updated_at := hookspin.clock();
    if settings ? 'event_types' then
        subscription.event_types := hookspin.checked_filter(subscription.event_types);
    end if;
    if settings ->> 'external_id' is not null then
        perform hookspin.check_external_id(subscription);
    end if;
    perform hookspin.check_settings(subscription);
    return subscription;
end $$;

-- The caller holds lock_creation.
create or replace function hookspin.check_external_id(subscription hookspin.subscriptions) returns void
language plpgsql as $$
begin
    if not hookspin.is_plain_name(subscription.external_id) then
        perform hookspin.refuse('PT422', 'externalId must be 1 to 255 bytes with no control characters');
    end if;
    perform hookspin.refuse('PT409', format('the subscription %s already has this externalId', id)) from hookspin.subscriptions
    where workspace_id = subscription.workspace_id and external_id = subscription.external_id and state <> 'deleted' and id <> subscription.id;
end $$;

create or replace function hookspin.checked_filter(event_types text[]) returns text[]
language plpgsql as $$
declare
    trimmed constant text[] := array(select btrim(pattern, E' \t\r\n') from unnest(event_types) as pattern);
begin
    if event_types is null then
        return null;
    elsif exists (
        select from unnest(trimmed) as pattern
        where pattern collate "C" !~ '^[A-Za-z0-9_*][A-Za-z0-9_.:/*-]*$' or octet_length(pattern) > 255
    ) then
        perform hookspin.refuse('PT422',
            'each of eventTypes must be 1 to 255 letters, digits and _ . : / -, with * as a wildcard, such as invoice.*');
    end if;
    return trimmed;
end $$;

create or replace function hookspin.check_settings(subscription hookspin.subscriptions) returns void
language plpgsql as $$
declare
    contract hookspin.contracts;
    self_service_setting constant text := case
        when subscription.ordered then 'ordered'
        when subscription.wait_seconds is not null then 'retrySchedule'
        when subscription.sealed_headers is not null then 'headers'
        when subscription.capture_responses then 'captureResponses'
        when subscription.timeout_seconds is not null then 'timeoutSeconds'
        when subscription.batch_events is not null then 'batch'
        when subscription.filter is not null then 'filter'
        when subscription.template is not null then 'template'
        when subscription.second_signature is not null then 'secondSignature'
        when subscription.requires_verification then 'requireVerification'
        when subscription.url is null then 'pull'
    end;
    clash constant text := case
        when subscription.batch_events is not null and subscription.template is not null then 'batch and template'
        when subscription.url is null and subscription.batch_events is not null then 'pull and batch'
        when subscription.url is null and subscription.timeout_seconds is not null then 'pull and timeoutSeconds'
        when subscription.url is null and subscription.capture_responses then 'pull and captureResponses'
        when subscription.url is null and subscription.requires_verification then 'pull and requireVerification'
        else (select format('secondSignature and the header %s', name) from unnest(subscription.header_names) as name
            where subscription.second_signature -> 'header_names' ? name limit 1)
    end;
begin
    select * into contract from hookspin.contracts where name = subscription.contract;
    if not contract.self_service and self_service_setting is not null then
        perform hookspin.refuse('PT422', format('the %s contract does not allow %s', contract.name, self_service_setting));
    elsif clash is not null then
        perform hookspin.refuse('PT422', clash || ' cannot be used together');
    elsif subscription.max_in_flight > contract.max_in_flight then
        perform hookspin.refuse('PT422',
            format('maxInFlight can be at most %s under the %s contract', contract.max_in_flight, contract.name));
    elsif subscription.batch_events > 1 and subscription.wait_seconds = '{}' then
        perform hookspin.refuse('PT422', 'batch needs a retrySchedule with at least one wait, or one refused event would fail all that share its batch');
    end if;
end $$;

-- Provisioning checks the connection and names an admin, so no other route may stand in for it.
create or replace function hookspin.refuse_unprovisioned() returns void
language sql as $$
    select hookspin.refuse('PT422',
        'a hermes subscription is made, and its URL changed, by PUT /v1/workspaces/{workspace}/connections/{connectionId}/subscription')
$$;
