//! Removes what `migrate` and `setup scheduler` made.

use std::io;

use anyhow::Result;
use postgres::Transaction;
use serde::Serialize;
use serde_json::json;

use crate::database::script::Source;
use crate::database::{begin, commit_politely, connect, cron_job, explained};
use crate::failure::Kind;
use crate::output::{self, Output};

/// The functions that `migrate --expose` made.
const EXPOSED: &str = "
    select oid::regprocedure::text, pg_describe_object(tableoid, oid, 0) from pg_proc
    where proname in ('list_webhook_subscriptions', 'configure_webhook_subscription', 'list_webhook_deliveries', 'retry_webhook_delivery')
        and prosecdef and starts_with(prosrc, ' select hookspin.' || proname || '(')";
const CONTENTS: &str = "
    select current_database()::text, format('Subscriptions: %s. Events: %s. Deliveries not yet sent: %s.',
        (select count(*) from hookspin.subscriptions where state <> 'deleted'),
        (select count(*) from hookspin.events), (select count(*) from hookspin.queue))";

#[derive(clap::Args)]
pub struct Args {
    /// Go on without asking
    #[arg(long)]
    yes: bool,
}

/// The application's own objects that use the ledger.
#[derive(Default, PartialEq, Serialize)]
struct Dependents {
    dropped: Vec<String>,
    broken: Vec<String>,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    uninstall(&args, output).map_err(|error| explained(error, "nothing was removed"))
}

fn uninstall(args: &Args, output: Output) -> Result<()> {
    let mut survey_connection = connect()?;
    let mut survey = begin(&mut survey_connection)?;
    if survey
        .query_one("select to_regnamespace('hookspin') is null", &[])?
        .get(0)
    {
        return output.report(
            &json!({ "removed": false }),
            "There is no ledger in this database.",
        );
    }
    let contents = survey.query_one(CONTENTS, &[])?;
    let dependents = find_dependents(&mut survey)?;
    // Nothing stays open while a person thinks.
    drop(survey);
    drop(survey_connection);

    let name: &str = contents.get(0);
    output::note(format!(
        "This removes the schema hookspin from the database {name}, with all that is in it."
    ));
    output::note(contents.get::<_, &str>(1));
    list(
        "These depend on it, and will be dropped too:",
        &dependents.dropped,
    );
    list(
        "These call it, and will fail until you change them:",
        &dependents.broken,
    );
    if !args.yes {
        confirm(name)?;
    }

    commit_politely(&mut connect()?, |transaction| {
        transaction.batch_execute("select pg_advisory_xact_lock(hashtext('hookspin.migrate'))")?;
        if find_dependents(transaction)? != dependents {
            return Err(Kind::Conflict.because("nothing was removed: what depends on the ledger has just changed, so run this again"));
        }
        cron_job::remove(transaction)?;
        for function in transaction.query(EXPOSED, &[])? {
            transaction.batch_execute(&format!("drop function {}", function.get::<_, &str>(0)))?;
        }
        Ok(transaction.batch_execute(include_str!("../../sql/uninstall.sql"))?)
    })?;
    output.report(
        &json!({ "removed": true, "dependents": dependents }),
        "Removed the ledger.",
    )
}

fn find_dependents(database: &mut Transaction) -> Result<Dependents> {
    let exposed = database.query(EXPOSED, &[])?;
    let mut dependents = Dependents::default();
    let script = Source::embedded().script(None, true)?;
    for row in database.query(include_str!("../../sql/dependents.sql"), &[&script])? {
        let description: String = row.get("description");
        if row.get("is_dropped")
            || exposed
                .iter()
                .any(|function| function.get::<_, &str>(1) == description)
        {
            dependents.dropped.push(description);
        } else {
            dependents.broken.push(description);
        }
    }
    Ok(dependents)
}

fn list(heading: &str, objects: &[String]) {
    if !objects.is_empty() {
        output::note(heading);
        objects
            .iter()
            .for_each(|object| output::note(format!("  {object}")));
    }
}

fn confirm(database_name: &str) -> Result<()> {
    output::note("This cannot be undone. To go on, type the database's name:");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if answer.trim() != database_name {
        return Err(Kind::BadInput
            .because("nothing was removed: type the database's name when asked, or add --yes"));
    }
    Ok(())
}
