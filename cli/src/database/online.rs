//! The slow steps of a migration, in sql/online. They run after its transaction, so that publishers
//! do not wait for them, and at every `migrate`, so that an interrupted one is simply run again.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use postgres::{Client, SimpleQueryMessage, Transaction};

use super::{address, begin, commit_politely, connect};
use crate::output;

/// One statement: `create index concurrently if not exists`, `drop index concurrently if exists`, or
/// a query that moves a batch of rows and returns their count.
pub struct Step {
    name: String,
    pub statement: String,
}

impl Step {
    pub fn new(path: &Path, statement: &str) -> Self {
        Self {
            name: path.display().to_string(),
            statement: statement.to_owned(),
        }
    }

    pub fn is_batch(&self) -> bool {
        !self.statement.starts_with("create ") && !self.statement.starts_with("drop ")
    }
}

pub fn run(database: &mut Client, steps: &[Step]) -> Result<()> {
    if steps.is_empty() {
        return Ok(());
    }
    // A session's lock would outlive us behind a pooler, so another connection holds a transaction's.
    let mut turn_holder = connect()?;
    let mut turn = begin(&mut turn_holder)?;
    wait_for_turn(&mut turn)?;

    lift_limits(database)?;
    for step in steps {
        output::note(format!("Running {}.", step.name));
        if step.is_batch() {
            while commit_politely(database, |batch| {
                Ok(batch
                    .query_one(&step.statement, &[])?
                    .try_get::<_, i64>(0)?)
            })? > 0
            {}
        } else {
            drop_unfinished_index(database, step)?;
            database.batch_execute(&step.statement)?;
        }
    }
    turn.batch_execute("update hookspin.migrations set is_unfinished = false where is_unfinished")?;
    Ok(turn.commit()?)
}

/// An index build waits for every open snapshot, so neither waiting nor holding may keep one.
fn wait_for_turn(turn: &mut Transaction) -> Result<()> {
    let is_true = |message: &SimpleQueryMessage| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some("t"));
    while !turn
        .simple_query("select pg_try_advisory_xact_lock(hashtext('hookspin.online'))")?
        .iter()
        .any(is_true)
    {
        thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}

/// An index is built outside any transaction, so only a session's settings reach it.
fn lift_limits(database: &mut Client) -> Result<()> {
    let mut transaction = begin(database)?;
    transaction.execute(
        "select set_config(name, setting, false) from pg_settings where source = 'session' and context = 'user'
            and name !~ '^transaction_(isolation|read_only|deferrable)$' and (select hookspin.owns_session($1))",
        &[&address()?.parameter("application_name")],
    )?;
    Ok(transaction.commit()?)
}

fn drop_unfinished_index(database: &mut Client, step: &Step) -> Result<()> {
    let found =
        begin(database)?.query_one("select hookspin.unfinished_index($1)", &[&step.statement])?;
    if let Some(index) = found.get::<_, Option<&str>>(0) {
        database.batch_execute(&format!("drop index concurrently if exists {index}"))?;
    }
    Ok(())
}
