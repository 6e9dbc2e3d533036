//! Checks the settings that callers give. SQL checks the event types' form and what a contract allows.

use hookspin_api::{
    Headers, NewSecondSignature, SubscriptionChange,
    limits::{
        LARGEST_RATE_COUNT, LONGEST_DESCRIPTION, LONGEST_RATE_SECONDS, LONGEST_RETRY_SECONDS,
        LONGEST_TIMEOUT_SECONDS, MOST_BATCH_EVENTS, MOST_EVENT_TYPES, MOST_HEADER_BYTES,
        MOST_HEADERS, MOST_IN_FLIGHT, MOST_METADATA_BYTES, MOST_RETRIES,
    },
    unquoted,
};
use serde_json::json;

use crate::{
    api::{Call, Problem, Result, resources::catalogue::require_listed},
    config, destination, dispatch, filter,
    ledger::subscriptions::{SealedHeaders, SealedSecondSignature, Settings},
    secrets::{Keyring, Purpose},
    signing::{self, Contract, second::SecondSigner},
    template::Template,
};

const OWN_WORKSPACE: &str = "_hookspin";

/// The settings as they are stored. `kept_types` are those that it has, which may since have left the catalogue.
pub fn checked(
    call: &Call,
    mut change: SubscriptionChange,
    contract: Contract,
    kept_types: &[String],
) -> Result<Settings> {
    let workspace_id = call.workspace();
    change.url = change
        .url
        .map(|url| clean_url(&url, contract))
        .transpose()?;
    if let Some(Some(id)) = &mut change.external_id {
        *id = id.trim().to_owned();
    }
    let headers = change
        .headers
        .take()
        .map(|given| seal_headers(given.unwrap_or_default(), workspace_id));
    let headers = headers.transpose()?;
    check_bounds(&change).map_err(Problem::invalid)?;
    if let Some(Some(seconds)) = change.timeout_seconds {
        check_timeout(seconds)?;
    }
    // Other contracts' types, and Hookspin's own, are not the catalogue's.
    if let Some(Some(types)) = &change.event_types
        && contract == Contract::Standard
        && workspace_id != OWN_WORKSPACE
    {
        let added = types.iter().filter(|name| !kept_types.contains(name));
        require_listed(call, added.cloned().collect())?;
    }
    if let Some(Some(source)) = &mut change.template {
        *source = Template::tidied(source).to_owned();
        Template::new(source).map_err(|fault| Problem::invalid(format!("template: {fault}")))?;
    }
    let mut filter_path = None;
    if let Some(given) = &mut change.filter {
        given.take_if(|filter| filter.is_empty());
        let compiled = given.as_ref().map_or(Ok(None), filter::compile);
        filter_path = Some(compiled.map_err(Problem::invalid)?);
    }
    let second_signature = (change.second_signature.take())
        .map(|given| {
            given
                .map(|it| seal_second_signature(it, workspace_id))
                .transpose()
        })
        .transpose()?;
    Ok(Settings {
        change,
        headers,
        second_signature,
        filter_path,
    })
}

fn seal_second_signature(
    given: NewSecondSignature,
    workspace_id: &str,
) -> Result<SealedSecondSignature> {
    let secret = unquoted(&given.secret);
    super::secret::refuse_our_keys(secret)?;
    let signer = SecondSigner::new(given.form, given.header.as_deref(), secret)
        .map_err(|fault| Problem::invalid(format!("secondSignature: {fault}")))?;
    Ok(SealedSecondSignature {
        form: given.form,
        header_names: signer.header_names,
        sealed: Keyring::load()?.seal(workspace_id, Purpose::SecondSecret, secret),
    })
}

fn check_timeout(seconds: i32) -> Result<()> {
    let by_host = dispatch::longest_attempt()?.as_secs() as i32;
    let most = LONGEST_TIMEOUT_SECONDS.min(by_host);
    match (1..=most).contains(&seconds) {
        true => Ok(()),
        false if (most..=LONGEST_TIMEOUT_SECONDS).contains(&seconds) => {
            Err(Problem::invalid(format!(
                "timeoutSeconds must be from 1 to {most}; for more, the operator must raise run_seconds"
            )))
        }
        false => Err(Problem::invalid(format!(
            "timeoutSeconds must be from 1 to {most}"
        ))),
    }
}

fn check_bounds(change: &SubscriptionChange) -> Result<(), String> {
    let outside = |number: i32, most: i32| !(1..=most).contains(&number);
    if let Some(Some(types)) = &change.event_types
        && !(1..=MOST_EVENT_TYPES).contains(&types.len())
    {
        return Err(format!(
            "eventTypes must list 1 to {MOST_EVENT_TYPES} types, or be null for every type"
        ));
    }
    if let Some(text) = &change.description
        && text.chars().count() > LONGEST_DESCRIPTION
    {
        return Err(format!(
            "description can be at most {} characters",
            with_commas(LONGEST_DESCRIPTION as i32)
        ));
    }
    if let Some(Some(metadata)) = &change.metadata
        && json!(metadata).to_string().len() > MOST_METADATA_BYTES
    {
        return Err(format!(
            "metadata can be at most {} bytes of JSON",
            with_commas(MOST_METADATA_BYTES as i32)
        ));
    }
    if let Some(Some(count)) = change.max_in_flight
        && outside(count, MOST_IN_FLIGHT)
    {
        return Err(format!(
            "maxInFlight must be from 1 to {}",
            with_commas(MOST_IN_FLIGHT)
        ));
    }
    if let Some(Some(batch)) = change.batch
        && outside(batch.max_events, MOST_BATCH_EVENTS)
    {
        return Err(format!(
            "batch takes maxEvents from 1 to {}",
            with_commas(MOST_BATCH_EVENTS)
        ));
    }
    if let Some(Some(rate)) = change.rate_limit
        && (outside(rate.count, LARGEST_RATE_COUNT)
            || outside(rate.per_seconds, LONGEST_RATE_SECONDS))
    {
        return Err(format!(
            "rateLimit takes a count from 1 to {} and perSeconds from 1 to {}",
            with_commas(LARGEST_RATE_COUNT),
            with_commas(LONGEST_RATE_SECONDS)
        ));
    }
    if let Some(Some(waits)) = &change.retry_schedule
        && (waits.len() > MOST_RETRIES
            || waits
                .iter()
                .any(|wait| outside(*wait, LONGEST_RETRY_SECONDS)))
    {
        return Err(format!(
            "retrySchedule takes at most {MOST_RETRIES} waits, each from 1 to {} seconds",
            with_commas(LONGEST_RETRY_SECONDS)
        ));
    }
    Ok(())
}

fn with_commas(number: i32) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}

/// Adds the saved values of these names to the headers that were given.
pub fn keep_headers(
    given: &mut Headers,
    names: &[String],
    sealed: Option<String>,
    workspace_id: &str,
) -> Result<()> {
    let keyring = Keyring::load()?;
    let saved = sealed.and_then(|sealed| keyring.open(workspace_id, Purpose::Headers, &sealed));
    let mut saved: Headers = saved
        .and_then(|json| serde_json::from_str(&json).ok())
        .unwrap_or_default();
    for name in names {
        match saved.remove_entry(&name.trim().to_ascii_lowercase()) {
            Some((name, value)) if !given.contains_key(&name) => given.insert(name, value),
            Some((name, _)) => {
                return Err(Problem::invalid(format!(
                    "The header {name} is given twice."
                )));
            }
            None => {
                return Err(Problem::invalid(
                    "keepHeaders names a header that is not saved.",
                ));
            }
        };
    }
    Ok(())
}

fn seal_headers(given: Headers, workspace_id: &str) -> Result<SealedHeaders> {
    let headers = clean_headers(given)?;
    let sealed = if headers.is_empty() {
        None
    } else {
        Some(Keyring::load()?.seal(workspace_id, Purpose::Headers, &json!(headers).to_string()))
    };
    Ok(SealedHeaders {
        names: headers.into_keys().collect(),
        sealed,
    })
}

pub fn clean_url(url: &str, contract: Contract) -> Result<String> {
    let destination = destination::check(url, contract.allows_query(), &config::exemptions()?);
    Ok(destination.map_err(Problem::invalid)?.as_str().to_owned())
}

fn clean_headers(given: Headers) -> Result<Headers> {
    let bytes: usize = given
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    if given.len() > MOST_HEADERS || bytes > MOST_HEADER_BYTES {
        return Err(Problem::invalid(format!(
            "A subscription may have at most {MOST_HEADERS} headers, of {MOST_HEADER_BYTES} bytes in all."
        )));
    }
    let mut headers = Headers::new();
    for (name, value) in given {
        let (name, value) = (
            name.trim_matches(' ').to_ascii_lowercase(),
            value.trim_matches([' ', '\t']),
        );
        signing::check_custom_header(&name, value).map_err(Problem::invalid)?;
        if headers.insert(name.clone(), value.to_owned()).is_some() {
            return Err(Problem::invalid(format!(
                "The header {name} is given twice."
            )));
        }
    }
    Ok(headers)
}
