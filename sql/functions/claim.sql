-- Claiming takes turns: workspaces in order, within each its subscriptions in order, and from each
-- subscription its oldest ready deliveries. A run remembers where it stopped.

-- The first subscription with ready work after a place in that order.
create or replace function hookspin.next_ready(inout workspace_id text, inout subscription_id uuid)
language plpgsql stable as $$
#variable_conflict use_variable
begin
    select queue.workspace_id, queue.subscription_id into workspace_id, subscription_id
    from hookspin.queue
    where queue.stage = 'ready' and (queue.workspace_id, queue.subscription_id) > (workspace_id, subscription_id)
    order by queue.workspace_id, queue.subscription_id
    limit 1;
end $$;

-- Locks one subscription's lane and chooses deliveries for about `slots` slots. Ready work that
-- cannot go soon is moved aside, so that later claims do not meet it; `more` says that some was.
create or replace function hookspin.pick_from(
    workspace_id text, subscription_id uuid, slots integer, max_budget_ms integer,
    out pick hookspin.pick, out more boolean
)
language plpgsql as $$
#variable_conflict use_variable
declare
    lane hookspin.lanes;
    subscription hookspin.subscriptions;
    contract hookspin.contracts;
    found_rows record;
    allowed record;
    at timestamptz;
    candidate record;
    places tid[];
    taken integer := 0;
    orphans tid[];
    expired tid[];
begin
    more := false;
    -- Lanes whose whole share is in flight are met by every claim, so they are turned away cheaply.
    select * into lane from hookspin.lanes
    where lanes.subscription_id = subscription_id and lanes.in_flight < lanes.share
    for no key update skip locked;
    if not found then
        if not exists (select from hookspin.lanes where lanes.subscription_id = subscription_id) then
            -- Its workspace was erased while a publisher's transaction was open.
            orphans := hookspin.first_in_stage(workspace_id, subscription_id, 'ready', hookspin.batch_size());
            delete from hookspin.queue where queue.ctid = any (orphans);
            more := found;
        end if;
        return;
    end if;
    -- A statement of its own, so that it sees every change that was made under the lock.
    select subscriptions as subscription, contracts as contract into found_rows
    from hookspin.subscriptions join hookspin.contracts on contracts.name = subscriptions.contract
    where subscriptions.id = subscription_id;
    subscription := found_rows.subscription;
    contract := found_rows.contract;
    at := hookspin.clock();

    if hookspin.stop_reason(subscription) is not null then
        more := hookspin.cancel_queued(subscription) > 0;
        return;
    end if;
    allowed := hookspin.allowance(subscription, contract, lane, at);
    if allowed.opens_at > at + interval '1 second' then
        more := hookspin.hold(subscription, allowed.opens_at) > 0;
        return;
    elsif allowed.attempts = 0 or contract.budget_ms > max_budget_ms then
        return;
    end if;

    -- As in first_in_stage, the range keeps this on the stage's index.
    for candidate in
        select queue.ctid, queue.slots, queue.ordering_key, queue.cycle_started_at from hookspin.queue
        where queue.stage = 'ready' and queue.workspace_id = workspace_id
            and queue.subscription_id between subscription_id and subscription_id
        order by queue.subscription_id, queue.id
        limit least(allowed.attempts, slots)
        for update skip locked
    loop
        if candidate.cycle_started_at + contract.cycle_limit < at then
            expired := expired || candidate.ctid;
        elsif candidate.ordering_key is not null
            and candidate.ctid <> hookspin.head_of_key(subscription_id, candidate.ordering_key)
        then
            more := true;
        else
            places := places || candidate.ctid;
            taken := taken + candidate.slots;
            exit when taken >= slots;
        end if;
    end loop;
    pick := (
        subscription_id, places, taken, coalesce(subscription.wait_seconds, contract.wait_seconds), contract.jitter,
        coalesce(subscription.rate_seconds, contract.default_rate_seconds)
    );
    if more then
        perform hookspin.block_followers(subscription);
    end if;
    if expired is not null then
        more := hookspin.finish(expired, 'expired') > 0;
    end if;
end $$;

-- Goes round once, or until the slots are taken. `busy` holds the slots that each workspace has in
-- this run. `more` says that another claim at once may find more; `crowded`, that slots ran short.
create or replace function hookspin.pick_in_turn(
    free_slots integer, busy jsonb, max_budget_ms integer,
    inout turn jsonb, out picks hookspin.pick[], out more boolean, out crowded boolean
)
language plpgsql as $$
declare
    first_id constant uuid := uuid '00000000-0000-0000-0000-000000000000';
    last_id constant uuid := uuid 'ffffffff-ffff-ffff-ffff-ffffffffffff';
    max_visits constant integer := 512;
    began_after constant text collate "C" := coalesce(turn ->> 'workspace', '');
    -- The slots that one workspace gets in its turn: few when many are waiting, more when few are.
    turn_slots integer := coalesce((turn ->> 'slots')::integer, 32);
    -- For each workspace whose turn was cut short, the last subscription served.
    bookmarks jsonb := coalesce(turn -> 'bookmarks', '{}');
    workspace text collate "C" := began_after;
    place record := hookspin.next_ready(began_after, last_id);
    resumed record;
    visit record;
    wrapped boolean := false;
    went_round boolean := false;
    turns_ran_out boolean := false;
    visits integer := 0;
    room integer;
    share integer;
    taken integer;
begin
    picks := '{}';
    more := false;
    crowded := free_slots <= 0;
    while free_slots > 0 and visits < max_visits loop
        if place.workspace_id is null and not wrapped and began_after <> '' then
            wrapped := true;
            place := hookspin.next_ready('', first_id);
        end if;
        went_round := place.workspace_id is null or (wrapped and place.workspace_id > began_after);
        exit when went_round;
        workspace := place.workspace_id;

        -- A workspace may hold three times the slots that it leaves free, so there is always room
        -- for a newcomer.
        taken := coalesce((busy ->> workspace)::integer, 0);
        room := greatest((3 * free_slots - taken) / 4, (taken = 0)::integer);
        share := least(turn_slots, room);
        if share > 0 and bookmarks ? workspace then
            resumed := hookspin.next_ready(workspace, (bookmarks ->> workspace)::uuid);
            if resumed.workspace_id = workspace then
                more := more or resumed.subscription_id <> place.subscription_id;
                place := resumed;
            end if;
            bookmarks := bookmarks - workspace;
        end if;

        while share > 0 and place.workspace_id = workspace loop
            visit := hookspin.pick_from(workspace, place.subscription_id, share, max_budget_ms);
            visits := visits + 1;
            more := more or visit.more;
            taken := coalesce((visit.pick).slots, 0);
            if taken > 0 then
                picks := picks || visit.pick;
                share := share - taken;
                free_slots := free_slots - taken;
            end if;
            resumed := place;
            place := hookspin.next_ready(workspace, place.subscription_id);
            if (share <= 0 or visits >= max_visits) and place.workspace_id = workspace then
                bookmarks := bookmarks || jsonb_build_object(workspace, resumed.subscription_id);
                exit;
            end if;
        end loop;

        if share <= 0 then
            crowded := crowded or room <= turn_slots;
            turns_ran_out := turns_ran_out or room > turn_slots;
        end if;
        if place.workspace_id = workspace then
            place := hookspin.next_ready(workspace, last_id);
        end if;
    end loop;

    more := more or turns_ran_out;
    if went_round and turns_ran_out then
        turn_slots := turn_slots * 2;
    elsif not went_round then
        turn_slots := greatest(turn_slots / 2, 32);
    end if;
    -- A bookmark is only a hint, and one whose workspace has gone quiet would otherwise stay for ever.
    if (went_round and visits = 0 and not crowded) or pg_column_size(bookmarks) > 65536 then
        bookmarks := '{}';
    end if;
    turn := jsonb_build_object('workspace', workspace, 'slots', turn_slots, 'bookmarks', bookmarks);
end $$;
