-- Choosing deliveries within one workspace's turn: from each subscription, its oldest ready ones.

-- A subscription that a claim has met, and whether it got the lane.
create type hookspin.owner as (subscription_id uuid, is_locked boolean);

-- A `place` is a queue row's address, which stays good for as long as the row or its lane is locked.
create type hookspin.candidate as (place tid, id uuid, slots smallint, cycle_started_at timestamptz, ordering_key text);

-- The deliveries of one subscription that a claim is about to lease.
create type hookspin.pick as (
    subscription_id uuid, places tid[], wait_seconds integer[], jitter double precision, rate_seconds integer,
    resume_id uuid, rewound_at timestamptz
);

-- Visits the subscriptions that own a workspace's next `slots` ready deliveries, from `first_id`
-- on, and picks for about that many slots. Ready work that cannot go soon is moved aside, so that
-- later claims do not meet it; `more` says that some was.
create or replace function hookspin.pick_from(
    workspace_id text, first_id uuid, slots integer,
    out picks hookspin.pick[], out taken integer, out last_id uuid, out more boolean
)
language plpgsql as $$
#variable_conflict use_variable
declare
    -- One statement for many lanes is what makes a wide fan-out cheap.
    owners constant hookspin.owner[] := array(
        select (
            ahead.subscription_id, exists (
                select from hookspin.lanes where lanes.subscription_id = ahead.subscription_id for no key update skip locked
            )
        )::hookspin.owner
        from (
            select queue.subscription_id from hookspin.queue
            where queue.stage = 'ready' and queue.workspace_id = workspace_id and queue.subscription_id <= first_id
            order by queue.subscription_id desc
            limit slots
        ) as ahead
        group by ahead.subscription_id
        order by ahead.subscription_id desc
    );
    began_at constant timestamptz := hookspin.clock();
    visit record;
    at timestamptz;
    allowed record;
    candidate hookspin.candidate;
    places tid[];
    pick hookspin.pick;
    expired tid[];
    has_followers boolean;
begin
    taken := 0;
    last_id := first_id;
    more := false;
    -- A statement of its own, so that it sees every change that was made under the locks.
    for visit in
        select owner.subscription_id, owner.is_locked, facts.*, array(
            -- As in first_in_stage, the range keeps this on the stage's index.
            select (queue.ctid, queue.id, queue.slots, queue.cycle_started_at, queue.ordering_key)::hookspin.candidate
            from hookspin.queue
            where queue.stage = 'ready' and queue.workspace_id = workspace_id
                and queue.subscription_id between owner.subscription_id and owner.subscription_id
                and queue.id >= case when hookspin.resumes(facts.lane, began_at) then (facts.lane).resume_id else hookspin.least_id() end
            order by queue.subscription_id, queue.id
            limit case when owner.is_locked then slots + 1 else 0 end
        ) as candidates
        from unnest(owners) as owner
        left join lateral hookspin.lane_facts(owner.subscription_id) as facts on true
    loop
        last_id := visit.subscription_id;
        if not visit.is_locked then
            if (visit.lane).subscription_id is null then
                more := hookspin.drop_orphans(workspace_id, last_id) or more;
            end if;
            continue;
        elsif hookspin.stop_reason(visit.subscription) is not null then
            more := hookspin.cancel_queued(visit.subscription) > 0 or more;
            continue;
        end if;
        at := hookspin.clock();
        allowed := hookspin.allowance(visit.subscription, visit.contract, visit.lane, at);
        if allowed.opens_at > at + interval '1 second' then
            more := hookspin.hold(visit.subscription, allowed.opens_at) > 0 or more;
            continue;
        end if;

        places := null;
        has_followers := false;
        foreach candidate in array visit.candidates[1:allowed.attempts] loop
            if candidate.cycle_started_at + (visit.contract).cycle_limit < at then
                expired := expired || candidate.place;
            elsif candidate.ordering_key is not null and candidate.place <> hookspin.head_of_key(last_id, candidate.ordering_key) then
                has_followers := true;
            else
                places := places || candidate.place;
                taken := taken + candidate.slots;
                exit when taken >= slots;
            end if;
        end loop;
        if places is not null then
            pick := hookspin.pick_of(visit.subscription, visit.contract, places);
            -- An ordering key's next delivery is an old one, which must not wait.
            if cardinality(visit.candidates) > slots and not (visit.subscription).ordered then
                pick.resume_id := candidate.id;
                pick.rewound_at := case when hookspin.resumes(visit.lane, began_at) then (visit.lane).rewound_at else began_at end;
            end if;
            picks := picks || pick;
        end if;
        if has_followers then
            perform hookspin.block_followers(visit.subscription);
            more := true;
        end if;
        exit when taken >= slots;
    end loop;
    if expired is not null then
        more := hookspin.finish(expired, 'expired') > 0 or more;
    end if;
end $$;

-- Under a backlog a claim goes on from where the last one stopped, and so passes over the dead entries
-- that an old snapshot keeps. Every few seconds one starts afresh, and finds retries and late commits.
create or replace function hookspin.resumes(lane hookspin.lanes, at timestamptz) returns boolean
language sql stable as $$
    select at between lane.rewound_at and lane.rewound_at + interval '5 seconds'
$$;

create or replace function hookspin.pick_of(subscription hookspin.subscriptions, contract hookspin.contracts, places tid[])
returns hookspin.pick
language sql immutable as $$
    select (
        subscription.id, places, coalesce(subscription.wait_seconds, contract.wait_seconds), contract.jitter,
        coalesce(subscription.rate_seconds, contract.default_rate_seconds), null, null
    )::hookspin.pick
$$;

-- A workspace that is erased while a publisher's transaction is open leaves deliveries with no lane.
create or replace function hookspin.drop_orphans(workspace_id text, subscription_id uuid) returns boolean
language plpgsql as $$
declare
    places constant tid[] := hookspin.first_in_stage(workspace_id, subscription_id, 'ready', hookspin.batch_size());
begin
    delete from hookspin.queue where ctid = any (places);
    return found;
end $$;
