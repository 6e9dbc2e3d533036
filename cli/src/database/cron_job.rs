//! The pg_cron job that wakes the component through pg_net.

use anyhow::{Result, bail, ensure};
use postgres::Transaction;

use crate::env;

pub const JOB: &str = "hookspin-dispatch";
const URL_NAME: &str = "hookspin_dispatch_url";
const KEY_NAME: &str = "hookspin_worker_key";
/// A run of 30 s starts new attempts only in its first 12, so each tick calls several times. A call makes no
/// run while a longer one goes on.
const CALL_EVERY_SECONDS: u32 = 10;
/// Longer than a hosted run, for when the component answers only once the run is over.
const TIMEOUT_MS: u32 = 35_000;

/// Where the job finds its URL and key.
#[derive(Clone, Copy)]
enum Store {
    Vault,
    Table,
}

impl Store {
    fn choose(database: &mut Transaction) -> Result<Self> {
        Ok(if exists(database, "vault", "decrypted_secrets")? {
            Self::Vault
        } else {
            Self::Table
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Vault => "vault.secrets",
            Self::Table => "hookspin_scheduler.settings",
        }
    }

    fn lookup(self, name: &str) -> String {
        match self {
            Self::Vault => format!(
                "(select decrypted_secret from vault.decrypted_secrets where name = '{name}')"
            ),
            Self::Table => {
                format!("(select value from hookspin_scheduler.settings where name = '{name}')")
            }
        }
    }

    /// The value travels as a parameter, so it is in no statement's text.
    fn save(self, database: &mut Transaction, name: &str, value: &str) -> Result<()> {
        let statement = match self {
            Self::Vault => "select vault.create_secret($2::text, $1::text)",
            Self::Table => {
                database.batch_execute(include_str!("../../sql/scheduler_table.sql"))?;
                "insert into hookspin_scheduler.settings values ($1, $2)"
            }
        };
        database.execute(statement, &[&name, &value])?;
        Ok(())
    }
}

pub struct Installed {
    pub schedule: &'static str,
    pub every_seconds: u32,
    /// The table that holds the URL and the key.
    pub store: &'static str,
}

pub fn require_extensions(database: &mut Transaction) -> Result<()> {
    ensure!(
        exists(database, "cron", "job")?,
        "this database lacks pg_cron: create the extension, or use `hookspin wake`"
    );
    ensure!(
        exists(database, "net", "http_request_queue")?,
        "this database lacks pg_net: create the extension, or use `hookspin wake`"
    );
    Ok(())
}

/// With `wait`, each call stays open until its run ends.
pub fn install(database: &mut Transaction, url: &str, key: &str, wait: bool) -> Result<Installed> {
    let theirs =
        "select username from cron.job where jobname = $1 and username <> current_user limit 1";
    if let Some(job) = database.query_opt(theirs, &[&JOB])? {
        bail!(
            "the job {JOB} belongs to {}: run this as that role, or --remove it first",
            job.get::<_, &str>(0)
        );
    }
    let store = Store::choose(database)?;
    forget_settings(database)?;
    store.save(database, URL_NAME, url)?;
    store.save(database, KEY_NAME, key)?;
    let (schedule, tick_seconds) = schedule(database)?;
    // The job's sleeps count against its role's own limit on a statement.
    let is_limited = "select reset_val::integer between 1 and $1 * 1000 from pg_settings where name = 'statement_timeout'";
    let every_seconds = match database
        .query_one(is_limited, &[&tick_seconds.cast_signed()])?
        .get(0)
    {
        true => tick_seconds,
        false => CALL_EVERY_SECONDS,
    };
    let command = job_text(store, tick_seconds / every_seconds, every_seconds, wait);
    database.execute(
        "select cron.schedule($1::text, $2::text, $3::text)",
        &[&JOB, &schedule, &command],
    )?;
    Ok(Installed {
        schedule,
        every_seconds,
        store: store.name(),
    })
}

/// Says whether the job is there and can work, for `doctor`.
pub fn describe(database: &mut Transaction) -> Result<String> {
    let Some((id, is_active)) = find_job(database)? else {
        return Ok(format!(
            "this role sees no job {JOB}, so `hookspin wake` or another scheduler must call the component"
        ));
    };
    ensure!(
        is_active,
        "the job {JOB} is inactive: run `hookspin setup scheduler --remove`, then set it up again"
    );
    let stored = format!("select {}", Store::choose(database)?.lookup(KEY_NAME));
    let stored: Option<String> = database.query_one(&stored, &[])?.get(0);
    let is_current =
        stored.is_some() && env::optional(env::WORKER_KEY).is_none_or(|key| Some(key) == stored);
    ensure!(
        is_current,
        "the job's key is not {}: run `hookspin setup scheduler` again",
        env::WORKER_KEY
    );
    // A tick calls at its start, so some run must have been seen since.
    let last_run = "select status, split_part(return_message, chr(10), 1), not exists (select from hookspin.runs where seen_at >= start_time)
        from cron.job_run_details
        where jobid = $1 and end_time < now() - interval '3 seconds' order by runid desc limit 1";
    match database.query_opt(last_run, &[&id])? {
        Some(run) if run.get::<_, &str>(0) == "failed" => bail!(
            "the job {JOB} last failed: {}",
            run.get::<_, Option<&str>>(1).unwrap_or_default()
        ),
        Some(run) if run.get(2) => bail!(
            "the job {JOB} is active, but its last calls started no run: see net._http_response, and check {}",
            env::DISPATCH_URL
        ),
        _ => Ok(format!("the job {JOB} is active")),
    }
}

/// Returns whether there was a job.
pub fn remove(database: &mut Transaction) -> Result<bool> {
    let job = find_job(database)?;
    if let Some((id, _)) = job {
        database.execute("select cron.unschedule($1::bigint)", &[&id])?;
    }
    forget_settings(database)?;
    Ok(job.is_some())
}

fn forget_settings(database: &mut Transaction) -> Result<()> {
    if let Store::Vault = Store::choose(database)? {
        database.execute(
            "delete from vault.secrets where name in ($1, $2)",
            &[&URL_NAME, &KEY_NAME],
        )?;
    }
    Ok(database.batch_execute("drop table if exists hookspin_scheduler.settings; drop schema if exists hookspin_scheduler")?)
}

/// The job's id and whether it is active.
fn find_job(database: &mut Transaction) -> Result<Option<(i64, bool)>> {
    let can_see =
        "select from pg_namespace where nspname = 'cron' and has_schema_privilege(oid, 'usage')";
    if database.query_opt(can_see, &[])?.is_none() {
        return Ok(None);
    }
    let query = "select jobid, active from cron.job where jobname = $1 order by username = current_user desc limit 1";
    Ok(database
        .query_opt(query, &[&JOB])?
        .map(|job| (job.get(0), job.get(1))))
}

fn exists(database: &mut Transaction, schema: &str, relation: &str) -> Result<bool> {
    let query = "select from pg_class join pg_namespace on pg_namespace.oid = relnamespace where nspname = $1 and relname = $2";
    Ok(database.query_opt(query, &[&schema, &relation])?.is_some())
}

/// pg_cron counts in seconds from version 1.5. Before that its shortest tick is a minute.
fn schedule(database: &mut Transaction) -> Result<(&'static str, u32)> {
    let query = r"select string_to_array(substring(extversion from '^\d+\.\d+'), '.')::integer[] >= '{1,5}'
        from pg_extension where extname = 'pg_cron'";
    Ok(if database.query_one(query, &[])?.get(0) {
        ("30 seconds", 30)
    } else {
        ("* * * * *", 60)
    })
}

/// pg_net sends a request once it is committed, and sends no other until that one is answered.
fn job_text(store: Store, calls: u32, every_seconds: u32, wait: bool) -> String {
    let (url, key) = (store.lookup(URL_NAME), store.lookup(KEY_NAME));
    let answer_first = if wait {
        ""
    } else {
        ", 'Prefer', 'respond-async'"
    };
    format!(
        "do $$
begin
    for turn in 1..{calls} loop
        set local search_path = pg_catalog, pg_temp;
        if turn > 1 then
            perform pg_sleep({every_seconds});
        end if;
        perform net.http_post(
            url := {url},
            params := jsonb_build_object('every', '{every_seconds}'),
            headers := jsonb_build_object(
                'X-Webhook-Worker-Key', {key},
                'Content-Type', 'application/json'{answer_first}
            ),
            timeout_milliseconds := {TIMEOUT_MS}
        );
        commit;
    end loop;
end $$"
    )
}
