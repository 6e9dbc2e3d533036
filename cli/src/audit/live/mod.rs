//! Asks the database's live API for what is private, as each kind of caller. No request can change anything.

mod graphql;
mod rest;

use std::thread;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use postgres::Transaction;
use serde_json::Value;
use ureq::Agent;
use ureq::http::Request;
use url::Url;

use super::PRIVATE_SCHEMAS;
use super::report::Report;
use crate::{client, env};

pub const CHECK: &str = "live API";
pub const URL: &str = "HOOKSPIN_REST_URL";
const ANON_KEY: &str = "HOOKSPIN_REST_ANON_KEY";
const HUMAN_TOKEN: &str = "HOOKSPIN_REST_HUMAN_TOKEN";
const OAUTH_TOKEN: &str = "HOOKSPIN_REST_OAUTH_TOKEN";

/// The worker's and the provisioning functions, and the vendors'. An API finds one by its parameters' names too.
const FUNCTIONS: &str = "
    select distinct proname::text, array(
        select name from unnest(proargnames, proargmodes) as parameter (name, mode) where coalesce(mode, 'i') in ('i', 'b')
    )
    from pg_proc join pg_namespace on pg_namespace.oid = pronamespace
    where nspname = any ($1::text[]) and prorettype <> 'trigger'::regtype and (nspname <> 'hookspin' or starts_with(proname, 'worker_'))";
/// A name that the application also uses could only show its own table or function.
const GRAPHQL_FIELDS: &str = "
    select name, is_table from (
        select relname || 'Collection', true, relnamespace from pg_class where relkind in ('r', 'p', 'v', 'm', 'f')
        union all select proname, false, pronamespace from pg_proc
    ) as field (name, is_table, schema) join pg_namespace on pg_namespace.oid = schema
    group by 1, 2 having bool_and(nspname = any ($1::text[]))";

/// What to ask for, and where.
pub struct Targets {
    exposed: Vec<String>,
    /// Each with its parameters.
    functions: Vec<(String, Vec<String>)>,
    /// Each with whether it is a table's.
    graphql_fields: Vec<(String, bool)>,
    has_pg_graphql: bool,
}

impl Targets {
    pub fn read(
        database: &mut Transaction,
        exposed: Vec<String>,
        reviewed: &[String],
    ) -> Result<Self> {
        let private = &PRIVATE_SCHEMAS[..];
        let is_reviewed = |name: &str| {
            reviewed
                .iter()
                .any(|it| it.rsplit('.').next() == Some(name))
        };
        let functions = database.query(FUNCTIONS, &[&private])?;
        let functions = functions.iter().filter(|row| !is_reviewed(row.get(0)));
        let fields = database.query(GRAPHQL_FIELDS, &[&private])?;
        let extension = "select from pg_extension where extname = 'pg_graphql'";
        Ok(Self {
            exposed,
            functions: functions.map(|row| (row.get(0), row.get(1))).collect(),
            graphql_fields: fields.iter().map(|row| (row.get(0), row.get(1))).collect(),
            has_pg_graphql: database.query_opt(extension, &[])?.is_some(),
        })
    }
}

pub fn check(targets: &Targets, report: &mut Report) {
    let callers = [
        ("an anonymous caller", Ok(env::optional(ANON_KEY))),
        ("a human", user_token(HUMAN_TOKEN, false).map(Some)),
        ("an OAuth client", user_token(OAUTH_TOKEN, true).map(Some)),
    ];
    thread::scope(|threads| {
        let asking =
            callers.map(|(who, token)| threads.spawn(move || ask_as(who, token?, targets)));
        for thread in asking {
            report.settle(CHECK, thread.join().expect("asking does not panic"));
        }
    });
}

/// The API verifies the token. This only makes sure that it is of the kind that the probe claims to try.
fn user_token(variable: &str, has_client: bool) -> Result<String> {
    let token = env::key(variable)?;
    let claims = token
        .split('.')
        .nth(1)
        .and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    let claims: Value = claims
        .and_then(|claims| serde_json::from_slice(&claims).ok())
        .unwrap_or_default();
    ensure!(
        claims["sub"].is_string() && claims["client_id"].is_string() == has_client,
        "{variable} must be a JWT with a sub and {} client_id",
        if has_client { "a" } else { "no" }
    );
    Ok(token)
}

fn ask_as(who: &'static str, token: Option<String>, targets: &Targets) -> Result<String> {
    let caller = Caller {
        who,
        agent: client::agent(),
        base: env::http_url(URL)?,
        api_key: env::optional(ANON_KEY),
        token,
    };
    if caller.token.is_none() && rest::needs_a_token(&caller)? {
        return Ok(format!("everything is refused to {who}"));
    }
    rest::check_schemas(&caller)?;
    rest::check_functions(&caller, targets)?;
    let graphql = match graphql::check(&caller, targets)? {
        true => "also through GraphQL",
        false => "and there is no GraphQL",
    };
    Ok(format!(
        "every private schema and {} functions are refused to {who}, {graphql}",
        targets.functions.len()
    ))
}

struct Caller {
    who: &'static str,
    agent: Agent,
    base: Url,
    api_key: Option<String>,
    token: Option<String>,
}

impl Caller {
    /// A POST if it has a body. Returns the status and the answer.
    fn ask(&self, url: &Url, schema: Option<&str>, body: Option<Value>) -> Result<(u16, Value)> {
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        let headers = [
            ("authorization", bearer.as_deref()),
            ("apikey", self.api_key.as_deref()),
            (profile_header(&body), schema),
        ];
        let mut request = Request::builder().uri(url.as_str());
        for (name, value) in headers {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let answer = match body {
            Some(body) => {
                let request = request
                    .method("POST")
                    .header("content-type", "application/json");
                self.agent.run(request.body(body.to_string())?)
            }
            None => self.agent.run(request.body(())?),
        };
        let mut response = answer.with_context(|| format!("no answer from {URL}"))?;
        let body = serde_json::from_slice(&response.body_mut().read_to_vec()?);
        Ok((response.status().as_u16(), body.unwrap_or_default()))
    }
}

fn profile_header(body: &Option<Value>) -> &'static str {
    match body {
        Some(_) => "Content-Profile",
        None => "Accept-Profile",
    }
}
