//! The HTTP client of the component.

use std::time::Duration;

use anyhow::{Context, Result};
use hookspin_api::{Problem, WORKER_HEADER};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::config::ConfigBuilder;
use ureq::http::{Method, Request};
use ureq::typestate::AgentScope;
use ureq::{Agent, AsSendBody};
use url::Url;

use crate::failure::Kind;
use crate::settings_file::SettingsFile;
use crate::{env, tls};

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    base: Url,
    key_variable: &'static str,
    key: String,
    timeout: Duration,
}

impl Client {
    /// Calls with the API key, or with the operator's if that is the only one set.
    pub fn from_env() -> Result<Self> {
        Self::with_first_key(&[env::API_KEY, env::OPERATOR_KEY])
    }

    pub fn with_first_key(variables: &[&'static str]) -> Result<Self> {
        let base = base_url()?;
        let key_variable = *variables
            .iter()
            .find(|name| env::optional(name).is_some())
            .ok_or_else(|| {
                let reason = match variables {
                    [env::PULL_TOKEN] => "`hookspin subscriptions pull-token` makes one",
                    _ => "the settings file's keys are not used once the environment names a component",
                };
                Kind::BadInput.because(format!("set the {} variable: {reason}", variables.join(" or ")))
            })?;
        Ok(Self::new(base, key_variable, env::key(key_variable)?))
    }

    pub fn new(base: Url, key_variable: &'static str, key: String) -> Self {
        Self {
            agent: agent(),
            base,
            key_variable,
            key,
            timeout: TIMEOUT,
        }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn url(&self, segments: &[&str]) -> Result<Url> {
        // URLs drop these silently, and the request would then name something else.
        let unfit = |segment: &&&str| {
            matches!(**segment, "" | "." | "..") || segment.contains(char::is_control)
        };
        if let Some(segment) = segments.iter().find(unfit) {
            return Err(Kind::BadInput.because(format!("\"{segment}\" cannot be used as an id")));
        }
        Ok(below(&self.base, segments))
    }

    pub fn get(&self, url: &Url) -> Result<Value> {
        self.parse(&self.get_text(url)?)
    }

    pub fn get_text(&self, url: &Url) -> Result<String> {
        self.exchange(Method::GET, url, None, ())
    }

    pub fn delete(&self, url: &Url) -> Result<Value> {
        self.parse(&self.exchange(Method::DELETE, url, None, ())?)
    }

    /// A POST with no body.
    pub fn act(&self, url: &Url) -> Result<Value> {
        self.parse(&self.exchange(Method::POST, url, None, "")?)
    }

    pub fn post(&self, url: &Url, body: &impl Serialize) -> Result<Value> {
        self.send(Method::POST, url, body, None)
    }

    pub fn send(
        &self,
        method: Method,
        url: &Url,
        body: &impl Serialize,
        idempotency_key: Option<&str>,
    ) -> Result<Value> {
        self.parse(&self.exchange(method, url, idempotency_key, serde_json::to_vec(body)?)?)
    }

    fn exchange(
        &self,
        method: Method,
        url: &Url,
        idempotency_key: Option<&str>,
        body: impl AsSendBody,
    ) -> Result<String> {
        let mut request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header("content-type", "application/json");
        request = match self.key_variable {
            env::WORKER_KEY => request.header(WORKER_HEADER, &self.key),
            _ => request.header("authorization", format!("Bearer {}", self.key)),
        };
        if let Some(key) = idempotency_key {
            request = request.header("idempotency-key", key);
        }
        let request = request.body(body).map_err(|error| {
            Kind::BadInput.because(format!("the request cannot be sent: {error}"))
        })?;
        let request = self
            .agent
            .configure_request(request)
            .timeout_global(Some(self.timeout))
            .build();
        let no_answer =
            |error| Kind::Unavailable.because(format!("no answer from {}: {error}", self.origin()));
        let mut response = self.agent.run(request).map_err(no_answer)?;
        let text = response.body_mut().read_to_string().map_err(no_answer)?;
        match response.status().as_u16() {
            200..300 => Ok(text),
            status => Err(self.refusal(status, &text)),
        }
    }

    fn refusal(&self, status: u16, body: &str) -> anyhow::Error {
        let Problem { detail, .. } = serde_json::from_str(body).unwrap_or_default();
        let kind = Kind::of_status(status);
        kind.because(match Some(detail).filter(|detail| !detail.is_empty()) {
            Some(detail) if kind == Kind::NotAllowed => {
                format!("{} was refused: {detail}", self.key_variable)
            }
            Some(detail) => detail,
            None => format!(
                "{} answered {status}, and not as Hookspin does: check {}",
                self.origin(),
                env::URL
            ),
        })
    }

    fn parse(&self, text: &str) -> Result<Value> {
        if text.is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_str(text).map_err(|_| {
            Kind::Failed.because(format!(
                "{} did not answer with JSON: check {}",
                self.origin(),
                env::URL
            ))
        })
    }

    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}

/// An answer as its type. The caller keeps the JSON, so that `--json` also shows fields that are new.
pub fn read<T: DeserializeOwned>(answer: &Value) -> Result<T> {
    T::deserialize(answer).context("the answer is not one that this release of hookspin knows")
}

/// Follows no redirect, since a key would go with it.
pub fn agent() -> Agent {
    configuration().build().into()
}

/// For a receiver on this machine's own network, which no proxy can reach.
pub fn direct_agent(connections: usize, timeout: Duration) -> Agent {
    configuration()
        .proxy(None)
        .timeout_global(Some(timeout))
        .max_idle_connections(connections)
        .max_idle_connections_per_host(connections)
        // Servers close idle connections after a few seconds, and a request that meets that would spend an attempt.
        .max_idle_age(Duration::from_secs(1))
        .build()
        .into()
}

fn configuration() -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_global(Some(TIMEOUT))
        .user_agent(concat!("hookspin-cli/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls::for_http())
}

pub fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Where the component is. Someone who uses only the scheduler need not say so twice.
fn base_url() -> Result<Url> {
    if env::optional(env::URL)
        .or(env::optional(env::DISPATCH_URL))
        .is_none()
    {
        // A fault in the file is a likelier cause than a missing variable.
        SettingsFile::read()?;
    }
    if env::optional(env::URL).is_some() || env::optional(env::DISPATCH_URL).is_none() {
        return env::http_url(env::URL);
    }
    Ok(env::http_url(env::DISPATCH_URL)?.join(".")?)
}
