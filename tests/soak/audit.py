"""Triggers that note what the ledger does not keep: when each attempt was committed, and when it was closed."""

from collections import defaultdict

# Commit times are by the machine's clock, which the receivers share. Other times are by the ledger's.
INSTALL = """
create schema audit;
create table audit.claims (delivery_id uuid, number integer);
create table audit.closings (delivery_id uuid, number integer, not_before timestamptz, not_after timestamptz);

create function audit.note_claim() returns trigger language plpgsql security definer as $$
begin
    insert into audit.claims values (new.id, new.attempt_count);
    return null;
end $$;
create trigger note_claim after update on hookspin.queue
for each row when (new.lease is not null and new.lease is distinct from old.lease) execute function audit.note_claim();

-- The ledger read its clock between the start of this transaction and now.
create function audit.note_closings() returns trigger language plpgsql security definer as $$
declare
    at constant timestamptz := hookspin.clock();
    began constant timestamptz := at - (clock_timestamp() - now());
begin
    insert into audit.closings select delivery_id, number, began, at from closed;
    return null;
end $$;
create trigger note_closings after insert on hookspin.attempts
referencing new table as closed for each statement execute function audit.note_closings();
"""

ATTEMPTS = """
select delivery_id, number, category::text, status,
    extract(epoch from started_at)::float as started_at,
    extract(epoch from not_before)::float as closed_not_before,
    extract(epoch from not_after)::float as closed_not_after,
    extract(epoch from pg_xact_commit_timestamp(claims.xmin))::float as claim_committed_at,
    extract(epoch from pg_xact_commit_timestamp(closings.xmin))::float as closing_committed_at
from audit.claims
full join hookspin.attempts using (delivery_id, number)
full join audit.closings using (delivery_id, number)
order by number
"""


def attempts_by_delivery(db):
    attempts = defaultdict(list)
    for attempt in db.rows(ATTEMPTS):
        attempts[attempt.delivery_id].append(attempt)
    return attempts
