//! The statements of a run.

use std::time::Duration;

use serde::Deserialize;
use uuid::Uuid;

use super::work::{Outcome, Request, Work, reports_of};
use super::{Argument, AsJson, DbValue, Ledger, LedgerError, Parameter, SCHEMA_VERSION, arguments};

/// The parameters of `begin_run` in sql/functions/dispatch/runs.sql.
pub struct NewRun {
    pub max_budget: Duration,
    pub longest_budget: Duration,
    pub linger: Duration,
    pub unless_attended_for: Option<Duration>,
    pub instance: Option<String>,
}

#[derive(Deserialize)]
pub struct Started {
    /// `None` when another run makes this one needless.
    pub id: Option<String>,
    pub longest_budget_ms: u64,
    /// A run that makes no exchange for this long counts as dead.
    pub timeout_ms: u64,
}

/// What a test event is.
#[derive(Clone, Copy)]
pub enum Test<'a> {
    /// The catalogue's example of a type, or else an event of our own.
    Example(Option<&'a str>),
    Challenge,
}

impl<'a> Test<'a> {
    fn example_type(self) -> Option<&'a str> {
        match self {
            Self::Example(event_type) => event_type,
            Self::Challenge => None,
        }
    }
}

/// What a run can take on.
pub struct Capacity {
    pub slots: u32,
    pub busy_slots: u32,
    /// Those of the busy slots that slow endpoints hold.
    pub slow_slots: u32,
    /// How many more than `slots` it takes for prompt endpoints.
    pub ahead_slots: u32,
    /// The longest attempt that it has time for, or `None` if it takes any.
    pub max_budget: Option<Duration>,
    /// How long an exchange spends on the network.
    pub round_trip: Duration,
    pub idle_for: Duration,
    /// How long the ledger may wait for work before it answers.
    pub max_wait: Duration,
}

impl Ledger {
    pub fn begin_run(&self, run: NewRun) -> Result<Started, LedgerError> {
        self.call(
            "begin_run",
            arguments![
                schema_version => SCHEMA_VERSION,
                key_ids => self.key_ids.clone(),
                max_budget_ms => milliseconds(run.max_budget),
                linger_ms => milliseconds(run.linger),
                unless_attended_ms => run.unless_attended_for.map(milliseconds),
                instance => run.instance,
                longest_budget_ms => milliseconds(run.longest_budget),
            ],
        )
    }

    /// Records the outcomes and claims for the capacity, if any, in one transaction. Sending the
    /// same outcomes twice is harmless, since a lease is good only once.
    pub fn exchange(
        &self,
        run_id: Option<&str>,
        outcomes: &[Outcome],
        capacity: Option<&Capacity>,
    ) -> Result<Work, LedgerError> {
        self.call_for_work(
            "exchange",
            arguments![
                run_id => run_id,
                schema_version => SCHEMA_VERSION,
                key_ids => self.key_ids.clone(),
                reports => AsJson(reports_of(outcomes)),
                max_slots => capacity.map(|room| room.slots.cast_signed()),
                busy_slots => capacity.map(|room| room.busy_slots.cast_signed()),
                slow_slots => capacity.map(|room| room.slow_slots.cast_signed()),
                ahead_slots => capacity.map(|room| room.ahead_slots.cast_signed()),
                max_budget_ms => capacity.and_then(|room| room.max_budget).map(milliseconds),
                round_trip_ms => capacity.map(|room| milliseconds(room.round_trip)),
                idle_ms => capacity.map(|room| milliseconds(room.idle_for)),
                max_wait_ms => capacity.map(|room| milliseconds(room.max_wait)),
            ],
        )
    }

    pub fn lease_test_event(
        &self,
        workspace_id: &str,
        subscription_id: Uuid,
        test: Test,
    ) -> Result<Request, LedgerError> {
        let mut leased = self.call_for_work(
            "lease_test_event",
            arguments![
                schema_version => SCHEMA_VERSION,
                key_ids => self.key_ids.clone(),
                workspace_id => workspace_id,
                subscription_id => subscription_id,
                event_type => test.example_type(),
                is_challenge => matches!(test, Test::Challenge),
            ],
        )?;
        self.load_bodies(&mut leased.requests)?;
        leased
            .requests
            .pop()
            .ok_or_else(LedgerError::unknown_schema)
    }

    /// Prunes one batch of old history, and returns whether more is due.
    pub fn prune_history(&self) -> Result<bool, LedgerError> {
        self.call("prune_history", arguments![])
    }

    /// Returns how many of its runs are still going.
    pub fn stop_instance(&self, instance: &str) -> Result<u32, LedgerError> {
        self.call("stop_instance", arguments![instance => instance])
    }

    pub fn end_run(&self, run_id: &str) -> Result<(), LedgerError> {
        self.call("end_run", arguments![run_id => run_id])
    }

    /// Fills in the first few MiB of the bodies that `Work` left out, and returns how many requests
    /// from the start now need nothing more. One whose events were erased stays without a body.
    pub fn load_bodies(&self, requests: &mut [impl AsMut<Request>]) -> Result<usize, LedgerError> {
        let mut requests: Vec<&mut Request> = requests.iter_mut().map(AsMut::as_mut).collect();
        let missing: Vec<usize> = (0..requests.len())
            .filter(|&index| requests[index].body.is_none())
            .collect();
        if missing.is_empty() {
            return Ok(requests.len());
        }
        let (workspace_ids, event_ids): (Vec<_>, Vec<_>) = (missing.iter())
            .map(|&index| &requests[index])
            .map(|it| (it.lease.claim.workspace_id.clone(), it.event_ids.clone()))
            .unzip();
        let rows = self.session.query(
            "select * from hookspin.worker_load_bodies($1, $2)",
            &[workspace_ids.parameter(), event_ids.parameter()],
            Ok,
        )?;
        let ready = missing.get(rows.len()).copied();
        for (index, mut row) in missing.into_iter().zip(rows) {
            if let Some(DbValue::Str(body)) = row.pop() {
                requests[index].body = Some(body);
            }
        }
        Ok(ready.unwrap_or(requests.len()))
    }

    pub(super) fn call_for_work(
        &self,
        function: &str,
        arguments: Vec<Argument>,
    ) -> Result<Work, LedgerError> {
        let row = self.call_for_row(function, arguments, &Work::COLUMNS)?;
        Work::read(row).ok_or_else(LedgerError::unknown_schema)
    }
}

fn milliseconds(duration: Duration) -> i32 {
    duration.as_millis().try_into().unwrap_or(i32::MAX)
}
