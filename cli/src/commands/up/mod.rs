//! Runs Spin with safe settings, keeps it woken and alive, and stops it without interrupting an attempt.

mod spin;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hookspin_api::Stopping;
use hookspin_api::limits::LONGEST_TIMEOUT_SECONDS;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use url::Url;

use self::spin::{Running, Spin};
use super::wake;
use crate::client::{Client, read};
use crate::env;
use crate::failure::Kind;
use crate::output::{self, Output};
use crate::settings_file::SettingsFile;

const POLL: Duration = Duration::from_millis(50);
const RESTART_PAUSE: Duration = Duration::from_secs(1);
/// Time for the longest attempt, and for recording it.
const LONGEST_STOP: Duration = Duration::from_secs(LONGEST_TIMEOUT_SECONDS as u64 + 5);
/// A run that cannot reach the ledger claims nothing, and has nothing to gain from more time.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The address to serve plain HTTP on
    #[arg(long, value_name = "IP:PORT", default_value = env::DEFAULT_LISTEN)]
    listen: SocketAddr,
    /// The component's manifest [default: spin.toml beside this program, or in this folder]
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// A runtime config of your own, in place of the one that blocks private addresses
    #[arg(long, value_name = "FILE")]
    runtime_config_file: Option<PathBuf>,
    #[command(flatten)]
    wake: wake::Args,
}

/// Why to stop: a signal, or the waker's failure.
type Reason = Result<()>;

pub fn run(args: Args, output: Output) -> Result<()> {
    let settings = SettingsFile::read()?;
    let worker_key = settings.variable("WORKER_KEY").ok_or_else(|| {
        Kind::BadInput.because(format!(
            "{} has no settings: run `hookspin init`",
            settings.path.display()
        ))
    })?;
    // This also finds a free port for 0, which stays the same when Spin is started again.
    let listen = TcpListener::bind(args.listen)
        .and_then(|listener| listener.local_addr())
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let mut spin = Spin::new(&args, listen, &settings)?;
    let address = reachable(listen);
    let base = Url::parse(&format!("http://{address}"))?;
    let client = Client::new(base, env::WORKER_KEY, env::first_key(&worker_key));
    let (stop, reasons) = mpsc::channel();
    stop_on_signals(stop.clone())?;

    let mut running = spin.start()?;
    while TcpStream::connect(address).is_err() {
        if running.has_ended() {
            return Err(Kind::Failed.because("Spin did not start: see what it printed above"));
        } else if let Ok(reason) = reasons.recv_timeout(POLL) {
            return reason;
        }
    }
    let waker = client.clone();
    thread::spawn(move || stop.send(wake::keep_awake(waker, args.wake, output)));

    loop {
        if let Ok(reason) = reasons.recv_timeout(POLL) {
            finish_attempts(&client, &mut running, &reasons)?;
            return reason;
        } else if running.has_ended() {
            drop(running);
            output::note("Spin has ended, and is being started again.");
            if let Ok(reason) = reasons.recv_timeout(RESTART_PAUSE) {
                return reason;
            }
            running = spin.start()?;
        }
    }
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    address
}

fn stop_on_signals(stop: Sender<Reason>) -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    thread::spawn(move || signals.forever().try_for_each(|_| stop.send(Ok(()))));
    Ok(())
}

/// Returns once this Spin's runs have ended, or at a second signal.
fn finish_attempts(
    client: &Client,
    running: &mut Running,
    reasons: &Receiver<Reason>,
) -> Result<()> {
    output::note("Stopping once the attempts under way have ended. Another signal stops at once.");
    let (client, url) = (
        client.clone().with_timeout(LONGEST_SILENCE),
        client.url(&["dispatch"])?,
    );
    let began = Instant::now();
    let mut answered_at = began;
    while began.elapsed() < LONGEST_STOP
        && answered_at.elapsed() < LONGEST_SILENCE
        && !running.has_ended()
    {
        match client.delete(&url).and_then(|answer| read(&answer)) {
            Ok(Stopping { runs: 0 }) => return Ok(()),
            Ok(Stopping { .. }) => answered_at = Instant::now(),
            Err(_) => {}
        }
        if reasons.recv_timeout(POLL).is_ok() {
            break;
        }
    }
    output::note(
        "If attempts were under way, they may have been interrupted, and will be made again.",
    );
    Ok(())
}
