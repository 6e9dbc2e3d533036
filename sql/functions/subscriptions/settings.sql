-- A subscription's settings arrive as a JSON object with the API's names. A name that is absent
-- keeps its value, and null restores the default.

create or replace function hookspin.text_array(list jsonb) returns text[]
language sql immutable as $$
    select case when jsonb_typeof(list) = 'array' then array(select jsonb_array_elements_text(list)) end
$$;

-- The subscription as it would be with these settings, checked against its contract.
create or replace function hookspin.with_settings(subscription hookspin.subscriptions, settings jsonb)
returns hookspin.subscriptions
language plpgsql as $$
begin
    subscription.updated_at := hookspin.clock();
    subscription.url := coalesce(settings ->> 'url', subscription.url);
    subscription.description := coalesce(settings ->> 'description', subscription.description);
    subscription.ordered := coalesce((settings ->> 'ordered')::boolean, subscription.ordered);
    subscription.capture_responses := coalesce((settings ->> 'captureResponses')::boolean, subscription.capture_responses);
    if settings ? 'eventTypes' then
        subscription.event_types := hookspin.checked_filter(hookspin.text_array(settings -> 'eventTypes'));
    end if;
    if settings ? 'retrySchedule' then
        subscription.wait_seconds := hookspin.text_array(settings -> 'retrySchedule')::integer[];
    end if;
    if settings ? 'maxInFlight' then
        subscription.max_in_flight := (settings ->> 'maxInFlight')::integer;
    end if;
    if settings ? 'rateLimit' then
        subscription.rate_count := (settings #>> '{rateLimit, count}')::integer;
        subscription.rate_seconds := (settings #>> '{rateLimit, perSeconds}')::integer;
    end if;
    if settings ? 'headerNames' then
        subscription.header_names := hookspin.text_array(settings -> 'headerNames');
        subscription.sealed_headers := settings ->> 'sealedHeaders';
    end if;
    perform hookspin.check_settings(subscription);
    return subscription;
end $$;

create or replace function hookspin.checked_filter(event_types text[]) returns text[]
language plpgsql as $$
declare
    trimmed constant text[] := array(select btrim(pattern, E' \t\r\n') from unnest(event_types) as pattern);
begin
    if event_types is null then
        return null;
    elsif cardinality(event_types) not between 1 and 250 then
        perform hookspin.refuse('PT422', 'eventTypes must list 1 to 250 types, or be null for every type');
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
    end;
begin
    select * into contract from hookspin.contracts where name = subscription.contract;
    if not contract.self_service and self_service_setting is not null then
        perform hookspin.refuse('PT422', format('the %s contract does not allow %s', contract.name, self_service_setting));
    elsif subscription.max_in_flight > contract.max_in_flight then
        perform hookspin.refuse('PT422',
            format('maxInFlight can be at most %s under the %s contract', contract.max_in_flight, contract.name));
    elsif length(subscription.description) > 1000 then
        perform hookspin.refuse('PT422', 'description can be at most 1,000 characters');
    end if;
end $$;

-- The table's constraints hold the bounds. This says each in the API's words.
create or replace function hookspin.explain_bound(constraint_name text) returns text
language sql immutable as $$
    select case constraint_name
        when 'rate_within_bounds' then 'rateLimit takes a count from 1 to 1,000,000 and perSeconds from 1 to 3,600'
        when 'in_flight_within_bounds' then 'maxInFlight must be from 1 to 1,000'
        when 'schedule_within_bounds' then 'retrySchedule takes at most 24 waits, each from 1 to 86,400 seconds'
        else 'the subscription breaks the rule ' || constraint_name
    end
$$;

-- Provisioning checks the connection and names an admin, so no other route may stand in for it.
create or replace function hookspin.refuse_unprovisioned() returns void
language sql as $$
    select hookspin.refuse('PT422',
        'a hermes subscription is made, and its URL changed, by PUT /v1/workspaces/{workspace}/connections/{connectionId}/subscription')
$$;
