//! Follows a workspace's deliveries, with a line whenever one appears or changes.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::Value;

use super::history::Selection;
use crate::failure::Kind;
use crate::output::{self, Output, cell, items};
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
    delivery: Value,
    /// The poll that last read it.
    round: u64,
}

struct Tail<'a> {
    workspace: &'a Workspace,
    output: Output,
    filters: [Filter; 2],
    /// By id, which is also the order of creation.
    seen: BTreeMap<String, Seen>,
    since: Option<SystemTime>,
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
    let first = tail.read_newest(args.last)?;
    if !first["nextCursor"].is_null() {
        // The overlap must not bring back what --last left out.
        tail.since = tail
            .since
            .max(items(&first["data"]).last().and_then(created_at));
    }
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
        let newest_before = self.seen.keys().next_back().cloned();
        let page = self.read_newest(MOST_IN_A_POLL)?;
        let oldest_now = items(&page["data"])
            .last()
            .map(|delivery| cell(&delivery["id"]));
        if !page["nextCursor"].is_null() && oldest_now > newest_before {
            output::note(
                "Deliveries are coming too fast to show them all; `hookspin deliveries list` has every one.",
            );
        }
        self.seen
            .retain(|_, seen| seen.round == self.round || seen.delivery["finishedAt"].is_null());
        while self.seen.len() > MOST_IN_A_POLL as usize + MOST_FOLLOWED {
            self.seen.pop_first();
        }
        self.recheck_older()
    }

    fn read_newest(&mut self, limit: u32) -> Result<Value> {
        let mut filters = self.filters.to_vec();
        filters.push((
            "since",
            self.since
                .map(|since| humantime::format_rfc3339_micros(since).to_string()),
        ));
        let page = self.workspace.list(
            &["deliveries"],
            &filters,
            Paging {
                limit,
                all: false,
                cursor: None,
            },
        )?;
        items(&page["data"])
            .iter()
            .rev()
            .try_for_each(|delivery| self.show_if_changed(delivery.clone()))?;
        self.since = self
            .since
            .max(created_at(&page["data"][0]).map(|newest| newest - OVERLAP));
        Ok(page)
    }

    fn recheck_older(&mut self) -> Result<()> {
        let older = self.seen.iter().filter(|(_, seen)| seen.round < self.round);
        let mut turns: Vec<_> = older.map(|(id, seen)| (seen.round, id.clone())).collect();
        turns.sort();
        for (_, id) in turns.into_iter().take(RECHECKS_IN_A_POLL) {
            match self.workspace.get(&["deliveries", &id]) {
                Err(error) if Kind::of(&error) == Kind::NotFound => drop(self.seen.remove(&id)),
                delivery => self.show_if_changed(delivery?)?,
            }
        }
        Ok(())
    }

    fn show_if_changed(&mut self, delivery: Value) -> Result<()> {
        let id = cell(&delivery["id"]);
        let is_unchanged = |seen: &Seen| {
            ["state", "attemptCount"]
                .iter()
                .all(|field| seen.delivery[field] == delivery[field])
        };
        if !self.seen.get(&id).is_some_and(is_unchanged) {
            let [created, state, event_type, attempts, category, status] = [
                "createdAt",
                "state",
                "eventType",
                "attemptCount",
                "lastCategory",
                "lastStatus",
            ]
            .map(|field| cell(&delivery[field]));
            self.output.report(&delivery, format!("{created}  {id}  {state:<10}  {event_type}  attempts {attempts}, last {category} {status}"))?;
        }
        self.seen.insert(
            id,
            Seen {
                delivery,
                round: self.round,
            },
        );
        Ok(())
    }
}

fn created_at(delivery: &Value) -> Option<SystemTime> {
    humantime::parse_rfc3339(delivery["createdAt"].as_str()?).ok()
}
