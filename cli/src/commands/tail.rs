//! Follows a workspace's deliveries, with a line whenever one appears or changes.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use hookspin_api::Delivery;
use serde_json::Value;
use uuid::Uuid;

use super::history::Selection;
use crate::client::read;
use crate::failure::Kind;
use crate::output::{self, Output, cell};
use crate::workspace::{Filter, Paging, Workspace};

const POLL: Duration = Duration::from_secs(1);
/// A delivery's time is when it was published and not when that was committed, so polls overlap.
const OVERLAP: Duration = Duration::from_secs(10);
const MOST_IN_A_POLL: u32 = 1000;
/// Older unfinished deliveries take a request each, so only the newest are followed, a few at a time.
const MOST_FOLLOWED: usize = 1000;
const RECHECKS_IN_A_POLL: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How many recent deliveries to start with
    #[arg(short = 'n', long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    last: u32,
}

struct Seen {
    delivery: Delivery,
    /// The poll that last read it.
    round: u64,
}

struct Tail<'a> {
    workspace: &'a Workspace,
    output: Output,
    filters: [Filter; 2],
    /// By id, which is also the order of creation.
    seen: BTreeMap<Uuid, Seen>,
    since: Option<DateTime<Utc>>,
    round: u64,
}

pub fn run(args: Args, workspace: &Workspace, output: Output) -> Result<()> {
    let mut tail = Tail {
        workspace,
        output,
        filters: args.selection.filters(),
        seen: BTreeMap::new(),
        since: None,
        round: 0,
    };
    // The overlap must not bring back what --last left out.
    let cut_off = tail.read_newest(args.last)?;
    tail.since = tail.since.max(cut_off.map(|oldest| oldest.created_at));
    let mut is_down = false;
    loop {
        thread::sleep(POLL);
        match tail.poll() {
            Ok(()) => is_down = false,
            Err(error) if Kind::of(&error) != Kind::Unavailable => return Err(error),
            Err(_) if is_down => {}
            Err(error) => {
                output::note(format!("{error:#} (still trying)"));
                is_down = true;
            }
        }
    }
}

impl Tail<'_> {
    fn poll(&mut self) -> Result<()> {
        self.round += 1;
        let newest_before = self.seen.keys().next_back().copied();
        let cut_off = self.read_newest(MOST_IN_A_POLL)?;
        if cut_off.map(|oldest| oldest.id) > newest_before {
            output::note(
                "Deliveries are coming too fast to show them all; `hookspin deliveries list` has every one.",
            );
        }
        self.seen
            .retain(|_, seen| seen.round == self.round || seen.delivery.finished_at.is_none());
        while self.seen.len() > MOST_IN_A_POLL as usize + MOST_FOLLOWED {
            self.seen.pop_first();
        }
        self.recheck_older()
    }

    /// Returns the oldest delivery that it read, if the limit left older ones out.
    fn read_newest(&mut self, limit: u32) -> Result<Option<Delivery>> {
        let mut filters = self.filters.to_vec();
        filters.push(("since", self.since.map(|since| since.to_rfc3339())));
        let page = self.workspace.list(
            &["deliveries"],
            &filters,
            Paging {
                limit,
                all: false,
                cursor: None,
            },
        )?;
        for answer in page.data.iter().rev() {
            self.show_if_changed(answer)?;
        }
        if let Some(newest) = page.data.first() {
            let created_at = read::<Delivery>(newest)?.created_at;
            self.since = self.since.max(Some(created_at - OVERLAP));
        }
        page.next_cursor.and(page.data.last()).map(read).transpose()
    }

    fn recheck_older(&mut self) -> Result<()> {
        let older = self.seen.iter().filter(|(_, seen)| seen.round < self.round);
        let mut turns: Vec<_> = older.map(|(id, seen)| (seen.round, *id)).collect();
        turns.sort();
        for (_, id) in turns.into_iter().take(RECHECKS_IN_A_POLL) {
            match self.workspace.get(&["deliveries", &id.to_string()]) {
                Err(error) if Kind::of(&error) == Kind::NotFound => drop(self.seen.remove(&id)),
                answer => self.show_if_changed(&answer?)?,
            }
        }
        Ok(())
    }

    fn show_if_changed(&mut self, answer: &Value) -> Result<()> {
        let delivery: Delivery = read(answer)?;
        let is_unchanged = |seen: &Seen| {
            seen.delivery.state == delivery.state
                && seen.delivery.attempt_count == delivery.attempt_count
        };
        if !self.seen.get(&delivery.id).is_some_and(is_unchanged) {
            self.output.report(answer, summary(&delivery))?;
        }
        self.seen.insert(
            delivery.id,
            Seen {
                delivery,
                round: self.round,
            },
        );
        Ok(())
    }
}

fn summary(delivery: &Delivery) -> String {
    format!(
        "{}  {}  {:<10}  {}  attempts {}, last {} {}",
        cell(&delivery.created_at),
        delivery.id,
        cell(&delivery.state),
        delivery.event_type,
        delivery.attempt_count,
        cell(&delivery.last_category),
        cell(&delivery.last_status)
    )
}
