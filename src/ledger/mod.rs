//! The only code that talks to Postgres. One statement is one transaction.

mod address;
mod error;
pub mod runs;

use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};
use spin_sdk::pg4::Connection;
pub use spin_sdk::pg4::{DbValue, ParameterValue};
use uuid::Uuid;

pub use self::error::LedgerError;
use crate::config;

/// The highest migration that this build knows.
pub const SCHEMA_VERSION: i32 = 3;

pub struct Ledger(Connection);

impl Ledger {
    pub fn open() -> Result<Self, LedgerError> {
        let address = address::for_spin(&config::text(address::VARIABLE))?;
        Ok(Self(Connection::open(&address)?))
    }

    /// The statement must yield a row: on Spin 4, a query that yields none never returns.
    pub fn rows(
        &self,
        sql: &str,
        parameters: &[ParameterValue],
    ) -> Result<Vec<Vec<DbValue>>, LedgerError> {
        Ok(self.0.query(sql, parameters)?.rows)
    }

    /// Runs a statement that yields one JSON value, cast to `text`.
    pub fn json<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &[ParameterValue],
    ) -> Result<T, LedgerError> {
        let rows = self.rows(sql, parameters)?;
        let text = match rows.first().and_then(|row| row.first()) {
            Some(DbValue::Str(text)) => text,
            Some(DbValue::DbNull) => "null",
            _ => return Err(LedgerError::UnknownSchema),
        };
        serde_json::from_str(text).map_err(|_| LedgerError::UnknownSchema)
    }

    /// Runs a statement whose result does not matter, such as a function that returns `void`.
    pub fn execute(&self, sql: &str, parameters: &[ParameterValue]) -> Result<(), LedgerError> {
        self.0.execute(sql, parameters)?;
        Ok(())
    }
}

/// A value as a statement's parameter. Spin matches types exactly, so ids, times and JSON travel
/// as text, and the statement casts them: `$1::text::uuid`.
pub trait Parameter {
    fn parameter(self) -> ParameterValue;
}

/// A value that travels as JSON text.
pub struct AsJson<T>(pub T);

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

/// A statement's parameters, from values that implement [`Parameter`].
macro_rules! parameters {
    ($($value:expr),* $(,)?) => {
        &[$($crate::ledger::Parameter::parameter($value)),*]
    };
}
pub(crate) use parameters;
