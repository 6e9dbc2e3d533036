//! `spin:postgres`: pooled connections, with errors in the forms that Spin gives them.

use std::{collections::HashMap, sync::Mutex};

use anyhow::{Context, Result, bail, ensure};
use deadpool_postgres::{Manager, ManagerConfig, Object, Pool, RecyclingMethod};
use futures_util::TryStreamExt;
use tokio_postgres::{Config, config::Host};
use tokio_postgres_rustls::MakeRustlsConnect;
use wasmtime::component::Resource;

use crate::{
    allowlist::Allowlist,
    instance::{
        Instance,
        spin::postgres::postgres::{self, DbError, Error, ParameterValue, QueryError, RowSet},
    },
    values,
};

const POOL_SIZE: usize = 64;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ErrorForm {
    /// As Spin 3.4 to 3.6.1 give it.
    Record,
    /// As Spin 3.6.2 and 3.6.3 do, with no SQLSTATE.
    Message,
    /// As Spin 4 does: the record, printed.
    Printed,
}

impl ErrorForm {
    fn of(self, error: tokio_postgres::Error) -> Error {
        Error::QueryFailed(QueryError::Text(match self {
            Self::Record => return query_failed(error),
            Self::Message => format!("{:?}", anyhow::Error::from(error)),
            Self::Printed => format!("{:?}", query_failed(error)),
        }))
    }
}

pub struct Pools {
    tls: MakeRustlsConnect,
    by_address: Mutex<HashMap<String, Pool>>,
}

impl Pools {
    pub fn new(tls: rustls::ClientConfig) -> Self {
        Self {
            tls: MakeRustlsConnect::new(tls),
            by_address: Mutex::default(),
        }
    }

    async fn connect(&self, address: String, allowlist: &Allowlist) -> Result<Object> {
        let config: Config = address.parse()?;
        let ([Host::Tcp(host)], [] | [_]) = (config.get_hosts(), config.get_ports()) else {
            bail!("address {address} is not permitted");
        };
        let port = config.get_ports().first().copied().unwrap_or(5432);
        ensure!(
            allowlist.admits("postgres", host, port),
            "address {address} is not permitted"
        );
        let pool = self.pool(&address, config);
        // Spin's text can hold the address too, and the component must not pass it on.
        pool.get()
            .await
            .with_context(|| format!("cannot connect to {address}"))
    }

    fn pool(&self, address: &str, config: Config) -> Pool {
        let mut pools = self.by_address.lock().expect("no holder panics");
        let pool = pools.entry(address.to_owned()).or_insert_with(|| {
            let recycling = ManagerConfig {
                recycling_method: RecyclingMethod::Clean,
            };
            let manager = Manager::from_config(config, self.tls.clone(), recycling);
            Pool::builder(manager)
                .max_size(POOL_SIZE)
                .build()
                .expect("only timeouts need a runtime")
        });
        pool.clone()
    }
}

impl postgres::Host for Instance {}

impl postgres::HostConnection for Instance {
    async fn open(&mut self, address: String) -> wasmtime::Result<Result<Resource<Object>, Error>> {
        Ok(
            match self
                .app
                .pools
                .connect(address, &self.app.manifest.allowlist)
                .await
            {
                Ok(connection) => Ok(self.table.push(connection)?),
                Err(error) => Err(Error::ConnectionFailed(format!("{error:?}"))),
            },
        )
    }

    async fn query(
        &mut self,
        connection: Resource<Object>,
        statement: String,
        parameters: Vec<ParameterValue>,
    ) -> wasmtime::Result<Result<RowSet, Error>> {
        let parameters = values::parameters(&parameters)?;
        let client = self.table.get(&connection)?;
        let running = match client.query_raw(&statement, parameters).await {
            Ok(running) => running,
            Err(error) => return Ok(Err(query_failed(error))),
        };
        match running.try_collect::<Vec<_>>().await {
            Ok(rows) if rows.is_empty() => {
                wasmtime::bail!("on Spin, a query with no rows never returns: {statement}")
            }
            Ok(rows) => Ok(Ok(values::row_set(&rows)?)),
            Err(error) => Ok(Err(self.app.errors.of(error))),
        }
    }

    async fn execute(
        &mut self,
        connection: Resource<Object>,
        statement: String,
        parameters: Vec<ParameterValue>,
    ) -> wasmtime::Result<Result<u64, Error>> {
        let parameters = values::parameters(&parameters)?;
        let client = self.table.get(&connection)?;
        Ok(client
            .execute(&statement, &parameters)
            .await
            .map_err(query_failed))
    }

    async fn drop(&mut self, connection: Resource<Object>) -> wasmtime::Result<()> {
        drop(self.table.delete(connection)?);
        Ok(())
    }
}

fn query_failed(error: tokio_postgres::Error) -> Error {
    let as_text = format!("{error:?}");
    Error::QueryFailed(match error.as_db_error() {
        None => QueryError::Text(as_text),
        Some(raised) => QueryError::DbError(DbError {
            as_text,
            severity: raised.severity().into(),
            code: raised.code().code().into(),
            message: raised.message().into(),
            detail: raised.detail().map(Into::into),
            extras: Vec::new(),
        }),
    })
}
