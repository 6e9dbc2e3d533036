//! The only code that talks to Postgres. One call is one statement and one transaction.

mod access;
mod address;
pub mod catalogue;
mod error;
pub mod fitness;
mod history;
pub mod housekeeping;
pub mod monitoring;
pub mod publish;
pub mod pull;
mod recovery;
pub mod runs;
mod session;
pub mod subscriptions;
pub mod work;

use chrono::{DateTime, Utc};
use hookspin_api::CallerKind;
use serde::{Serialize, de::DeserializeOwned};
use spin_sdk::pg4::{DbValue, ParameterValue};
use uuid::Uuid;

pub use self::error::LedgerError;
use self::session::Session;
use crate::{
    config::{self, ConfigError},
    secrets::Keyring,
};

/// The highest migration that this build knows.
pub const SCHEMA_VERSION: i32 = 12;

/// A SQL function's parameter by name, and its value.
type Argument = (&'static str, ParameterValue);

/// The workspace that a call is about, and the kind of caller, which decides what it may see there.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub caller: CallerKind,
    /// The application's name for the caller.
    pub user: Option<&'a str>,
    pub workspace_id: &'a str,
}

impl Scope<'_> {
    /// A call's arguments, with those that say who reads where.
    fn reading(self, others: Vec<Argument>) -> Vec<Argument> {
        let mut all = arguments![caller => Label(self.caller), workspace_id => self.workspace_id];
        all.extend(others);
        all
    }

    /// The same for a call that the audit log records.
    fn acting(self, mut others: Vec<Argument>) -> Vec<Argument> {
        others.extend(arguments![user_name => self.user]);
        self.reading(others)
    }
}

pub struct Ledger {
    session: Session,
    application_name: Option<String>,
    /// The ids of the sealing keys, by which a ledger that names no worker yet knows its component.
    key_ids: Option<Vec<String>>,
}

impl Ledger {
    /// The first call connects.
    pub fn open() -> Result<Self, ConfigError> {
        let address = address::for_spin(&config::text(address::VARIABLE))?;
        Ok(Self {
            session: Session::new(address.for_driver()),
            application_name: address.parameter("application_name"),
            key_ids: Keyring::load().ok().map(|keyring| keyring.ids()),
        })
    }

    /// Calls a function of sql/worker_calls.sql that returns JSON, or `()` for one that returns nothing.
    fn call<T: DeserializeOwned>(
        &self,
        function: &str,
        arguments: Vec<Argument>,
    ) -> Result<T, LedgerError> {
        let row = self.call_for_row(function, arguments, &["result"])?;
        let text = match row.first() {
            Some(DbValue::Str(text)) if !text.is_empty() => text,
            _ => "null",
        };
        serde_json::from_str(text).map_err(|_| LedgerError::unknown_schema())
    }

    /// sql/install/worker_calls.sql makes the procedure, and explains its first three parameters.
    fn call_for_row(
        &self,
        function: &str,
        arguments: Vec<Argument>,
        columns: &[&str],
    ) -> Result<Vec<DbValue>, LedgerError> {
        let mut sql = format!("call hookspin.call_{function}($1, $2, $3");
        let mut parameters = vec![
            ParameterValue::DbNull,
            self.application_name.as_deref().parameter(),
            self.key_ids.clone().parameter(),
        ];
        for (name, value) in arguments {
            parameters.push(value);
            sql += &format!(", {name} => ${}", parameters.len());
        }
        sql.extend(columns.iter().map(|name| format!(", {name} => null")));
        sql += ", error_code => null, error_message => null)";
        self.session.query(&sql, &parameters, |mut rows| {
            let mut row = rows.pop().ok_or_else(LedgerError::unknown_schema)?;
            match (row.pop(), row.pop()) {
                (Some(DbValue::Str(message)), Some(DbValue::Str(code))) => {
                    Err(error::from_sqlstate(&code, message))
                }
                _ => Ok(row),
            }
        })
    }
}

/// A value as a statement's parameter. Spin matches types exactly and knows few, so ids, times and
/// JSON travel as text.
trait Parameter {
    fn parameter(self) -> ParameterValue;
}

/// A value that travels as JSON text.
struct AsJson<T>(pub T);

/// A variant of an enum, which travels as its name in the API.
struct Label<T>(pub T);

macro_rules! parameter {
    ($($type:ty: |$value:ident| $conversion:expr;)*) => {$(
        impl Parameter for $type {
            fn parameter(self) -> ParameterValue {
                let $value = self;
                $conversion
            }
        }
    )*};
}

parameter! {
    bool: |value| ParameterValue::Boolean(value);
    i32: |value| ParameterValue::Int32(value);
    i64: |value| ParameterValue::Int64(value);
    String: |value| ParameterValue::Str(value);
    &str: |value| ParameterValue::Str(value.to_owned());
    Uuid: |value| ParameterValue::Str(value.to_string());
    DateTime<Utc>: |value| ParameterValue::Str(value.to_rfc3339());
    Vec<Option<String>>: |values| ParameterValue::ArrayStr(values);
    Vec<String>: |values| ParameterValue::ArrayStr(values.into_iter().map(Some).collect());
}

impl<T: Parameter> Parameter for Option<T> {
    fn parameter(self) -> ParameterValue {
        self.map_or(ParameterValue::DbNull, T::parameter)
    }
}

impl<T: Serialize> Parameter for AsJson<T> {
    fn parameter(self) -> ParameterValue {
        ParameterValue::Str(serde_json::to_string(&self.0).expect("our types have text keys"))
    }
}

impl<T: Serialize> Parameter for Label<T> {
    fn parameter(self) -> ParameterValue {
        let label = serde_json::to_value(&self.0).expect("a variant is plain data");
        label.as_str().parameter()
    }
}

/// A call's arguments, from `name => value` pairs whose values implement [`Parameter`].
macro_rules! arguments {
    ($($name:ident => $value:expr),* $(,)?) => {
        vec![$((stringify!($name), $crate::ledger::Parameter::parameter($value))),*]
    };
}
use arguments;
