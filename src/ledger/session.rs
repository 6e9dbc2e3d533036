//! One connection out of Spin's pool, replaced whenever it cannot serve.

use std::cell::{Cell, RefCell};
use std::thread;
use std::time::{Duration, Instant};

use spin_sdk::pg4::{Connection, DbValue, ParameterValue};

use super::LedgerError;
use crate::{fault::Cause, host};

/// The server closes idle sessions, and the pool tests a connection only as it hands it out.
const LONGEST_IDLE: Duration = Duration::from_millis(500);
/// How long a request waits its turn, in all, when the login has all the connections that it may have.
const LONGEST_QUEUEING: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);
/// Nothing orders the callers that wait, so those that have waited this long try more often.
const SENIORITY: Duration = Duration::from_secs(2);
/// The size of Spin's pool, all of which may be stale.
const MOST_STALE_SESSIONS: usize = 64;

pub struct Session {
    address: String,
    /// The connection, and when it was last used.
    held: RefCell<Option<(Connection, Instant)>>,
    pub queueing_left: Cell<Duration>,
}

impl Session {
    pub fn new(address: String) -> Self {
        Self {
            address,
            held: RefCell::default(),
            queueing_left: Cell::new(LONGEST_QUEUEING),
        }
    }

    /// The statement must yield a row: on Spin 4, a query that yields none never returns.
    /// `read` takes the rows, which may hold an error.
    pub fn query<T>(
        &self,
        sql: &str,
        parameters: &[ParameterValue],
        read: impl Fn(Vec<Vec<DbValue>>) -> Result<T, LedgerError>,
    ) -> Result<T, LedgerError> {
        let mut ended_sessions = 0;
        loop {
            let connection = match self
                .held
                .take()
                .filter(|(_, used_at)| used_at.elapsed() < LONGEST_IDLE)
            {
                Some((connection, _)) => connection,
                None => host::waiting(|| self.connect())?,
            };
            let answer =
                host::waiting(|| connection.query(sql, parameters).map_err(LedgerError::from));
            let error = match answer.and_then(|result| read(result.rows)) {
                Ok(value) => {
                    self.held.replace(Some((connection, Instant::now())));
                    return Ok(value);
                }
                Err(error) => error,
            };
            if !(error.has_cause(Cause::ReadOnly)
                && ended_sessions < MOST_STALE_SESSIONS
                && end_if_stale(&connection))
            {
                return Err(error);
            }
            ended_sessions += 1;
        }
    }

    fn connect(&self) -> Result<Connection, LedgerError> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            match Connection::open(&self.address).map_err(LedgerError::from) {
                Err(error)
                    if error.has_cause(Cause::Busy) && !self.queueing_left.get().is_zero() => {}
                result => return result,
            }
            // The jitter keeps a crowd from coming back together.
            let [jitter] = host::random();
            let wait = pause / 2 + pause * jitter.into() / 256;
            self.queueing_left.update(|left| left.saturating_sub(wait));
            thread::sleep(wait);
            pause = match started.elapsed() < SENIORITY {
                true => LONGEST_PAUSE.min(pause * 2),
                false => LONGEST_PAUSE / 4,
            };
        }
    }
}

/// Returns whether the session has ended, in which case a new one may be able to write.
fn end_if_stale(connection: &Connection) -> bool {
    let ending = connection.execute("select hookspin.end_stale_session()", &[]);
    ending.is_err_and(|error| LedgerError::from(error).has_cause(Cause::Connection))
}
