-- What became of an event at each subscription, and why some got no delivery.

create or replace function hookspin.keep_former_filter() returns trigger
language plpgsql as $$
begin
    insert into hookspin.former_filters (subscription_id, replaced_at, event_patterns, filter_path)
    values (old.id, hookspin.clock(), old.event_patterns, old.filter_path);
    return null;
end $$;

create or replace trigger keep_former_filter after update of event_types, filter on hookspin.subscriptions
for each row when ((old.event_types, old.filter) is distinct from (new.event_types, new.filter)) execute function hookspin.keep_former_filter();

-- A subscription with the filters that it had at a time.
create or replace function hookspin.as_filtered_at(subscription hookspin.subscriptions, at timestamptz) returns hookspin.subscriptions
language plpgsql stable as $$
declare
    former hookspin.former_filters;
begin
    select * into former from hookspin.former_filters where subscription_id = subscription.id and replaced_at >= at order by replaced_at limit 1;
    if found then
        subscription.event_patterns := former.event_patterns;
        subscription.filter_path := former.filter_path;
    end if;
    return subscription;
end $$;

-- Why an event that has no delivery to a subscription got none, given the filters of its time. `missed` is one that should have
-- had one, as when a publisher's snapshot was older than the subscription, or than the end of an outage.
create or replace function hookspin.why_undelivered(
    subscription hookspin.subscriptions, contract text, event_type text, payload_passes boolean, is_test boolean, at timestamptz
) returns text
language plpgsql stable as $$
begin
    return case
        when is_test then 'test_event'
        when contract <> subscription.contract then 'other_contract'
        when exists (
            select from hookspin.outages where subscription_id = subscription.id and at between began_at and coalesce(ended_at, 'infinity')
        ) then 'subscription_disabled'
        when at <= subscription.created_at then 'subscribed_later'
        when subscription.state = 'deleted' and at >= subscription.updated_at then 'subscription_deleted'
        when not hookspin.admits(subscription, event_type) then 'type_not_subscribed'
        when not payload_passes then 'filtered_out'
        when subscription.connection_id is not null then 'not_for_this_agent'
        else 'missed'
    end;
end $$;

-- Newest subscription first, deleted ones too.
create or replace function hookspin.list_outcomes(
    caller text, workspace_id text, event_id uuid, how_many integer, before_time timestamptz default null, before_id uuid default null
) returns json
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
#variable_conflict use_variable
declare
    event constant hookspin.events := hookspin.find_event(caller, workspace_id, event_id);
begin
    return to_json(array(
        select json_build_object(
            'subscriptionId', (listed).id, 'subscribedAt', (listed).created_at, 'subscription', hookspin.subscription_summary(listed, caller),
            'delivery', delivery,
            'whyNot', case when delivery is null then (
                -- The inner subquery parses the body once for all subscriptions, and only when a filter asks for it.
                select hookspin.why_undelivered(
                    former, event.contract, event.type, hookspin.passes(former.filter_path, (select hookspin.filterable(event.body))), event.is_test, event.created_at)
                from hookspin.as_filtered_at(listed, event.created_at) as former
            ) end
        )
        from (
            select listed from (
                (
                    select live as listed from hookspin.subscriptions as live
                    where live.workspace_id = workspace_id and live.state <> 'deleted' and hookspin.may_see(caller, live.contract)
                        and (live.created_at, live.id) < (coalesce(before_time, 'infinity'), before_id)
                    order by live.created_at desc, live.id desc limit how_many
                )
                union all
                select gone from hookspin.subscriptions as gone
                where gone.workspace_id = workspace_id and gone.state = 'deleted' and hookspin.may_see(caller, gone.contract)
                    and (gone.created_at, gone.id) < (coalesce(before_time, 'infinity'), before_id)
            ) as every
            order by (listed).created_at desc, (listed).id desc limit how_many
        ) as page, hookspin.delivery_id(event_id, (listed).id) as wanted_id, lateral (
            select (
                select hookspin.delivery_json(wanted, caller) from hookspin.delivery_info as wanted
                where wanted.workspace_id = workspace_id and wanted.id between wanted_id and wanted_id order by wanted.id limit 1
            ) as delivery offset 0
        ) as found
    ));
end $$;
