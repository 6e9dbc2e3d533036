-- Claiming takes turns: workspaces one after another, and within each its subscriptions. A run
-- remembers where it stopped. The order is descending, so that a scan meets a subscription's newest
-- entries first: its oldest may be dead ones that an old snapshot keeps in the index.

-- The first subscription with ready work after a place in that order. Those whose whole share is
-- in flight are passed over here, because every claim meets them for as long as they hang.
create or replace function hookspin.next_ready(inout workspace_id text, inout subscription_id uuid)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    is_full boolean;
begin
    loop
        select queue.workspace_id, queue.subscription_id, (
            select lanes.in_flight >= lanes.share from hookspin.lanes where lanes.subscription_id = queue.subscription_id
        )
        into workspace_id, subscription_id, is_full
        from hookspin.queue
        where queue.stage = 'ready' and (queue.workspace_id, queue.subscription_id) < (workspace_id, subscription_id)
        order by queue.workspace_id desc, queue.subscription_id desc
        limit 1;
        exit when is_full is not true;
    end loop;
end $$;

-- Goes round once, or until the slots are taken. `busy` holds the slots that each workspace has in
-- this run. `more` says that another claim at once may find more; `crowded`, that slots ran short.
create or replace function hookspin.pick_in_turn(
    free_slots integer, busy jsonb,
    inout turn jsonb, out picks hookspin.pick[], out more boolean, out crowded boolean
)
language plpgsql as $$
declare
    -- No workspace id, being at most 255 bytes, is as great.
    top constant text collate "C" := repeat(chr(1114111), 64);
    last_id constant uuid := hookspin.least_id();
    max_visits constant integer := 512;
    least_turn constant integer := 64;
    began_after constant text collate "C" := coalesce(turn ->> 'workspace', top);
    -- The slots that one workspace gets in its turn: few when many are waiting, more when few are.
    turn_slots integer := coalesce((turn ->> 'slots')::integer, least_turn);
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
        if place.workspace_id is null and not wrapped and began_after <> top then
            wrapped := true;
            place := hookspin.next_ready(top, last_id);
        end if;
        went_round := place.workspace_id is null or (wrapped and place.workspace_id < began_after);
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
            visit := hookspin.pick_from(workspace, place.subscription_id, share);
            visits := visits + 1;
            more := more or visit.more;
            picks := picks || visit.picks;
            share := share - visit.taken;
            free_slots := free_slots - visit.taken;
            place := hookspin.next_ready(workspace, visit.last_id);
            if (share <= 0 or visits >= max_visits) and place.workspace_id = workspace then
                bookmarks := bookmarks || jsonb_build_object(workspace, visit.last_id);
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
        turn_slots := greatest(turn_slots / 2, least_turn);
    end if;
    -- A bookmark is only a hint, and one whose workspace has gone quiet would otherwise stay for ever.
    if (went_round and visits = 0 and not crowded) or pg_column_size(bookmarks) > 65536 then
        bookmarks := '{}';
    end if;
    turn := jsonb_build_object('workspace', workspace, 'slots', turn_slots, 'bookmarks', bookmarks);
end $$;
