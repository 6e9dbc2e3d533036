//! Asks the database's live REST API for each private schema, as each kind of caller.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;
use ureq::Agent;
use ureq::http::Request;
use url::Url;

use super::PRIVATE_SCHEMAS;
use super::report::Report;
use crate::{client, env};

pub const URL: &str = "HOOKSPIN_REST_URL";
const ANON_KEY: &str = "HOOKSPIN_REST_ANON_KEY";
const HUMAN_TOKEN: &str = "HOOKSPIN_REST_HUMAN_TOKEN";
const OAUTH_TOKEN: &str = "HOOKSPIN_REST_OAUTH_TOKEN";
/// Nothing has this name, so an API that does serve the schema reads and changes nothing.
const PROBE: &str = "hookspin_doctor_probe";
/// PostgREST's code for a schema that it does not expose.
const UNKNOWN_SCHEMA: &str = "PGRST106";

struct Caller {
    agent: Agent,
    base: Url,
    token: Option<String>,
}

pub fn check(report: &mut Report) {
    report.settle(
        "live API",
        ask_as("an anonymous caller", Ok(env::optional(ANON_KEY))),
    );
    report.settle(
        "live API",
        ask_as("a human", user_token(HUMAN_TOKEN, false).map(Some)),
    );
    report.settle(
        "live API",
        ask_as("an OAuth client", user_token(OAUTH_TOKEN, true).map(Some)),
    );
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

fn ask_as(who: &str, token: Result<Option<String>>) -> Result<String> {
    let caller = Caller {
        agent: client::agent(),
        base: env::http_url(URL)?,
        token: token?,
    };
    // A caller that is turned away everywhere would prove nothing.
    let (status, _) = caller.ask("GET", &[PROBE], None)?;
    ensure!(
        status == 404,
        "the API answered {who} with {status} for a table that does not exist: check {URL} and the token"
    );
    for schema in PRIVATE_SCHEMAS {
        for (method, path, header) in [
            ("GET", &[PROBE][..], "Accept-Profile"),
            ("POST", &["rpc", PROBE], "Content-Profile"),
        ] {
            let (status, code) = caller.ask(method, path, Some((header, schema)))?;
            if status != 406 || code != UNKNOWN_SCHEMA {
                bail!(
                    "the API did not refuse {header}: {schema} from {who} as an unexposed schema (it answered {status})"
                );
            }
        }
    }
    Ok(format!("every private schema is refused to {who}"))
}

impl Caller {
    fn ask(
        &self,
        method: &str,
        path: &[&str],
        profile: Option<(&str, &str)>,
    ) -> Result<(u16, Value)> {
        let mut request = Request::builder()
            .method(method)
            .uri(client::below(&self.base, path).as_str());
        let bearer = self
            .token
            .as_ref()
            .map(|token| ("authorization", format!("Bearer {token}")));
        for (name, value) in bearer
            .into_iter()
            .chain(env::optional(ANON_KEY).map(|key| ("apikey", key)))
        {
            request = request.header(name, value);
        }
        if let Some((header, schema)) = profile {
            request = request.header(header, schema);
        }
        let answer = match method {
            "POST" => self.agent.run(
                request
                    .header("content-type", "application/json")
                    .body("{}")?,
            ),
            _ => self.agent.run(request.body(())?),
        };
        let mut response = answer.with_context(|| format!("no answer from {URL}"))?;
        let problem: Value =
            serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap_or_default();
        Ok((response.status().as_u16(), problem["code"].clone()))
    }
}
