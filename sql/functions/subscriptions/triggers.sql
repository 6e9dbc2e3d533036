-- What follows from a change to a subscription.

-- Event types with `*`, as patterns for LIKE.
create or replace function hookspin.patterns_of(event_types text[]) returns text[]
language sql immutable strict as $$
    select array(select replace(regexp_replace(event_type, E'([\\\\%_])', E'\\\\\\1', 'g'), '*', '%') from unnest(event_types) as event_type)
$$;

create or replace function hookspin.derive_event_patterns() returns trigger
language plpgsql as $$
begin
    new.event_patterns := hookspin.patterns_of(new.event_types);
    return new;
end $$;

create or replace trigger derive_event_patterns before insert or update of event_types on hookspin.subscriptions
for each row execute function hookspin.derive_event_patterns();

create or replace function hookspin.follow_subscription() returns trigger
language plpgsql as $$
begin
    if tg_op = 'DELETE' then
        delete from hookspin.lanes where subscription_id = old.id;
        return null;
    elsif tg_op = 'INSERT' then
        insert into hookspin.lanes (subscription_id, workspace_id, share, batch_events)
        values (new.id, new.workspace_id, hookspin.first_share(), new.batch_events);
    else
        if new.batch_events is distinct from old.batch_events then
            update hookspin.lanes set batch_events = new.batch_events, batch_refused_at = null where subscription_id = new.id;
        end if;
        perform hookspin.wake_lane(new.id);
    end if;
    if new.state = 'disabled' and old.state is distinct from 'disabled' then
        insert into hookspin.outages (subscription_id, began_at) values (new.id, hookspin.clock());
        perform hookspin.note_loss(new.id, hookspin.clock(), 'infinity');
    elsif old.state = 'disabled' and new.state <> 'disabled' then
        update hookspin.outages set ended_at = hookspin.clock() where subscription_id = new.id and ended_at is null;
        update hookspin.lanes set outage_until = hookspin.clock() where subscription_id = new.id;
    end if;
    return null;
end $$;

create or replace trigger follow_subscription after insert or update or delete on hookspin.subscriptions
for each row execute function hookspin.follow_subscription();
