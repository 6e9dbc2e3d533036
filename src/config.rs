//! Spin variables, read when they are first needed and checked as they are read.

use std::{fmt, num::NonZero, ops::RangeInclusive, sync::OnceLock, time::Duration};

pub use hookspin_api::Egress;
use hookspin_api::{
    keys::keys_in,
    limits::{LONGEST_RUN_SECONDS, SHORTEST_KEY},
    unquoted,
};

use crate::{
    destination::{Exemptions, entries_of},
    host,
};

const MOST_KEYS: usize = 4;

/// A variable that is missing or wrong. It never holds the variable's value.
#[derive(Debug, Clone)]
pub struct ConfigError {
    variable: &'static str,
    fault: String,
}

impl ConfigError {
    /// `fault` continues the sentence "The variable x ...", and should end with the fix.
    pub fn new(variable: &'static str, fault: impl Into<String>) -> Self {
        Self {
            variable,
            fault: fault.into(),
        }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { variable, fault } = self;
        let in_environment = variable.to_uppercase();
        write!(
            formatter,
            "The variable {variable} (SPIN_VARIABLE_{in_environment}) {fault}."
        )
    }
}

impl std::error::Error for ConfigError {}

/// A variable's value, or nothing if it is not set.
pub fn text(name: &str) -> String {
    unquoted(&host::variable(name).unwrap_or_default()).to_owned()
}

pub fn egress() -> Result<Egress, ConfigError> {
    match text("egress").to_lowercase().as_str() {
        "" | "guarded" => Ok(Egress::Guarded),
        "allowlist" => Ok(Egress::Allowlist),
        "open" => Ok(Egress::Open),
        _ => Err(ConfigError::new(
            "egress",
            "must be guarded, allowlist or open",
        )),
    }
}

pub fn exemptions() -> Result<Exemptions, ConfigError> {
    const NAME: &str = "allowed_ports";
    let mut exemptions = exempt_origins()?;
    exemptions.ports = entries_of(&text(NAME))
        .map(|port| port.parse().map(NonZero::get))
        .collect::<Result<_, _>>()
        .map_err(|_| ConfigError::new(NAME, "must list port numbers, such as 8443,9443"))?;
    Ok(exemptions)
}

fn exempt_origins() -> Result<Exemptions, ConfigError> {
    const NAME: &str = "exempt_origins";
    let origins = text(NAME);
    if origins.is_empty() {
        return Ok(Exemptions::default());
    }
    if egress()? == Egress::Guarded {
        return Err(ConfigError::new(
            NAME,
            "cannot be used while egress is guarded: clear it, or set egress to allowlist",
        ));
    }
    Exemptions::parse(&origins)
        .map_err(|fault| ConfigError::new(NAME, format!("is wrong: {fault}")))
}

/// This Spin process's name, if it has been given one.
pub fn instance() -> Option<String> {
    Some(text("instance")).filter(|name| !name.is_empty())
}

/// What a run may use. The host sets the last three.
#[derive(Clone, Copy)]
pub struct Limits {
    pub slots: u32,
    /// The pause after claiming. Under a steady trickle it sets what sending costs the database.
    pub pause: Duration,
    pub run_time: Duration,
    pub memory_mib: Option<u32>,
    pub cpu_time: Option<Duration>,
}

pub fn limits() -> Result<Limits, ConfigError> {
    let milliseconds = |count: u32| Duration::from_millis(count.into());
    Ok(Limits {
        slots: number("max_in_flight", 1..=4096)?,
        pause: milliseconds(number("pause_ms", 0..=1000)?),
        run_time: milliseconds(number("run_seconds", 15..=LONGEST_RUN_SECONDS)? * 1000),
        memory_mib: memory_mib()?,
        cpu_time: optional_number("cpu_ms", 100..=LONGEST_RUN_SECONDS * 1000)?.map(milliseconds),
    })
}

pub fn memory_mib() -> Result<Option<u32>, ConfigError> {
    optional_number("memory_mib", 20..=4096)
}

fn optional_number(
    name: &'static str,
    bounds: RangeInclusive<u32>,
) -> Result<Option<u32>, ConfigError> {
    let is_set = !text(name).is_empty();
    is_set.then(|| number(name, bounds)).transpose()
}

fn number(name: &'static str, bounds: RangeInclusive<u32>) -> Result<u32, ConfigError> {
    let value = text(name)
        .parse()
        .ok()
        .filter(|value| bounds.contains(value));
    value.ok_or_else(|| {
        let (least, most) = bounds.into_inner();
        ConfigError::new(
            name,
            format!("must be a whole number from {least} to {most}"),
        )
    })
}

/// A variable that holds a list of keys, so that old and new ones can overlap while they change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Worker,
    Api,
    Operator,
    Publish,
    Sealing,
}

impl Key {
    pub const ALL: [Self; 5] = [
        Self::Worker,
        Self::Api,
        Self::Operator,
        Self::Publish,
        Self::Sealing,
    ];

    fn variable(self) -> &'static str {
        match self {
            Self::Worker => "worker_key",
            Self::Api => "api_key",
            Self::Operator => "operator_key",
            Self::Publish => "publish_key",
            Self::Sealing => "sealing_key",
        }
    }

    fn listed(self) -> &'static [String] {
        static LISTS: [OnceLock<Vec<String>>; Key::ALL.len()] = [const { OnceLock::new() }; _];
        LISTS[self as usize]
            .get_or_init(|| keys_in(&text(self.variable())).map(str::to_owned).collect())
    }

    /// The keys in the order given. Only the operator's and the publisher's lists may be empty.
    pub fn values(self) -> Result<&'static [String], ConfigError> {
        let keys = self.listed();
        let fault = if keys.is_empty() && !matches!(self, Self::Operator | Self::Publish) {
            "is not set: make a key with `hookspin keygen`".to_owned()
        } else if keys.iter().any(|key| key.chars().count() < SHORTEST_KEY) {
            format!(
                "holds a key of under {SHORTEST_KEY} characters: make one with `hookspin keygen`"
            )
        } else if keys.len() > MOST_KEYS {
            format!("holds more than {MOST_KEYS} keys: remove those that are no longer used")
        } else {
            return Ok(keys);
        };
        Err(ConfigError::new(self.variable(), fault))
    }

    /// A key that is in two lists would give each holder the other's powers.
    pub fn require_distinct(self) -> Result<(), ConfigError> {
        let shares_a_key =
            |other: &Self| other.listed().iter().any(|key| self.listed().contains(key));
        match Self::ALL
            .into_iter()
            .filter(|other| *other != self)
            .find(shares_a_key)
        {
            None => Ok(()),
            Some(other) => Err(ConfigError::new(
                self.variable(),
                format!(
                    "must differ from {}: make a key for each with `hookspin keygen`",
                    other.variable()
                ),
            )),
        }
    }

    /// Every key of every kind, valid or not.
    pub fn every_value() -> impl Iterator<Item = &'static String> {
        Self::ALL.into_iter().flat_map(Self::listed)
    }
}
