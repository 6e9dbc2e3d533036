"""Triggers that note when each attempt was committed and closed, and keep what pruning deletes."""

from collections import defaultdict

# Commit times are by the machine's clock, which the receivers share. Other times are by the ledger's.
INSTALL = """
create schema audit;
create table audit.claims (delivery_id uuid, number integer, request text, place bigint);
create table audit.closings (like hookspin.attempts, not_before timestamptz, not_after timestamptz);
create table audit.finished (like hookspin.finished);

create function audit.note_claim() returns trigger language plpgsql security definer as $$
begin
    insert into audit.claims
    select leased, (select attempt_count + 1 from hookspin.queue where workspace_id = new.workspace_id and id = leased),
        concat(new.subscription_id, new.lease, case when not new.is_batch then place end), place
    from unnest(new.delivery_ids) with ordinality as each (leased, place);
    return null;
end $$;
create trigger note_claim after insert on hookspin.claims for each row execute function audit.note_claim();

-- The ledger read its clock between the start of this transaction and now.
create function audit.note_closings() returns trigger language plpgsql security definer as $$
declare
    at constant timestamptz := hookspin.clock();
    began constant timestamptz := at - (clock_timestamp() - now());
begin
    if tg_table_name = 'attempts' then
        insert into audit.closings select *, began, at from closed;
    else
        insert into audit.finished select * from closed;
        insert into audit.closings
        select id, sent_at, attempt_count, replay_count, 'success', duration_ms, status, null, resends, null, began, at
        from closed where sent_at is not null;
    end if;
    return null;
end $$;
create trigger note_closings after insert on hookspin.attempts
referencing new table as closed for each statement execute function audit.note_closings();
create trigger note_closings after insert on hookspin.finished
referencing new table as closed for each statement execute function audit.note_closings();
"""

ATTEMPTS = """
select delivery_id, number, category::text, status, resends, request, place,
    count(*) over (partition by request) as request_size,
    extract(epoch from started_at)::float as started_at,
    extract(epoch from not_before)::float as closed_not_before,
    extract(epoch from not_after)::float as closed_not_after,
    extract(epoch from pg_xact_commit_timestamp(claims.xmin))::float as claim_committed_at,
    extract(epoch from pg_xact_commit_timestamp(closings.xmin))::float as closing_committed_at
from audit.claims full join audit.closings using (delivery_id, number)
order by number
"""

DELIVERIES = "select id, event_id, subscription_id, ending::text, attempt_count from audit.finished"


def attempts_by_delivery(db):
    attempts = defaultdict(list)
    for attempt in db.rows(ATTEMPTS):
        attempts[attempt.delivery_id].append(attempt)
    return attempts
