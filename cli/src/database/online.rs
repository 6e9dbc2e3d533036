//! The slow steps of a migration, in sql/online. They run after its transaction, so that publishers
//! do not wait for them, and at every `migrate`, so that an interrupted one is simply run again.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use postgres::Client;

use super::{address, begin, commit_politely};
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
    take_over_session(database)?;
    for step in steps {
        let _running = output::waiting_for(format!("Running {}", step.name));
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
    commit_politely(database, |transaction| {
        Ok(transaction.batch_execute(
            "update hookspin.migrations set is_unfinished = false where is_unfinished",
        )?)
    })
}

/// An index is built outside any transaction, so only a session's settings and locks reach it.
/// Behind a pooler those would outlive us, so there the steps run under the database's own limits.
fn take_over_session(database: &mut Client) -> Result<()> {
    let name = address()?.parameter("application_name");
    let mut transaction = begin(database)?;
    if !transaction
        .query_one("select hookspin.owns_session($1)", &[&name])?
        .get::<_, bool>(0)
    {
        return Ok(());
    }
    transaction.batch_execute(
        "select set_config(name, setting, false) from pg_settings where source = 'session' and context = 'user'
            and name !~ '^(application_name|transaction_(isolation|read_only|deferrable))$'",
    )?;
    transaction.commit()?;
    // An index build waits for every open snapshot, and a statement that waited for this lock would keep one.
    while !database
        .query_one(
            "select pg_try_advisory_lock(hashtext('hookspin.online'))",
            &[],
        )?
        .get::<_, bool>(0)
    {
        thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}

fn drop_unfinished_index(database: &mut Client, step: &Step) -> Result<()> {
    let found =
        begin(database)?.query_one("select hookspin.unfinished_index($1)", &[&step.statement])?;
    if let Some(index) = found.get::<_, Option<&str>>(0) {
        database.batch_execute(&format!("drop index concurrently if exists {index}"))?;
    }
    Ok(())
}
