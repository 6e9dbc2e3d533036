//! The `hookspin` command. Migrations, the scheduler and the audit use SQL; all else uses the HTTP API.

mod audit;
mod client;
mod commands;
mod database;
mod env;
mod failure;
mod host;
mod input;
mod output;
mod resolve;
mod settings_file;
mod times;
mod tls;
mod workspace;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use serde_json::json;

use commands::{
    access, catalogue, completions, contracts, doctor, history, housekeeping, init, keygen, listen,
    migrate, previews, publish, relay, scheduler, status, subscriptions, support, tail, uninstall,
    up, wake,
};
use failure::{EXIT_CODES, Kind};
use output::Output;
use workspace::WorkspaceArg;

const VARIABLES: &str = "\
Variables (no secret is ever an argument):
  HOOKSPIN_SETTINGS       the file that init writes [default: hookspin.env]
  HOOKSPIN_URL            where the component is; without it, that file gives it and the keys
  HOOKSPIN_API_KEY        the API key, the publish key, or a token
  HOOKSPIN_OPERATOR_KEY   used when there is no API key
  HOOKSPIN_WORKSPACE      the default workspace
  HOOKSPIN_PULL_TOKEN     a subscription's pull token, for relay
  WEBHOOK_WORKER_SECRET   the worker key, for wake and setup scheduler
  WEBHOOK_SIGNING_SECRET  a signing secret, for listen and --secret-from-env
  DATABASE_URL            the ledger's owner, for init, migrate, uninstall, setup scheduler and doctor";

/// Installs, wakes and operates Hookspin, which sends webhooks from a Postgres ledger
#[derive(Parser)]
#[command(name = "hookspin", version, after_help = format!("{VARIABLES}\n\n{EXIT_CODES}"))]
struct Cli {
    /// Print JSON, one value a line
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct InWorkspace<T: clap::Args> {
    #[command(flatten)]
    args: T,
    #[command(flatten)]
    workspace: WorkspaceArg,
}

#[derive(clap::Args)]
struct Group<T: Subcommand> {
    #[command(subcommand)]
    command: T,
    #[command(flatten)]
    workspace: WorkspaceArg,
}

#[derive(Subcommand)]
enum Command {
    /// Install the ledger, make the component's login and keys, and write them to hookspin.env
    Init(init::Args),
    /// Run the component on Spin and keep it sending, until stopped
    Up(up::Args),
    /// Install or upgrade the ledger
    Migrate(migrate::Args),
    /// Remove the ledger and all that it holds, after naming what depends on it
    Uninstall(uninstall::Args),
    /// Print fresh keys for the component
    Keygen,
    /// Keep the component sending, until stopped
    Wake(wake::Args),
    /// Print a URL that starts a run, for a scheduler that can set no header
    WakeLink,
    /// Receive webhooks on this machine, and verify and print them
    Listen(listen::Args),
    /// Pull a subscription's deliveries and forward them to a URL that only this machine can reach
    Relay(relay::Args),
    /// Set up the pg_cron scheduler or an agent's subscription
    #[command(subcommand)]
    Setup(Setup),
    /// Check the schema, keys and network guard, and audit what the database's API roles can reach
    Doctor(doctor::Args),
    /// Manage destinations
    Subscriptions(Box<Group<subscriptions::Command>>),
    /// Apply, read and export the catalogue of event types
    #[command(subcommand)]
    EventTypes(catalogue::Command),
    /// Try a template or a filter
    Preview(Group<previews::Command>),
    /// Publish an event, or a file of them
    Publish(InWorkspace<publish::Args>),
    /// Publish a run event under the automcp contract
    PublishRunEvent(InWorkspace<contracts::Publication<contracts::RunEvent>>),
    /// Publish a task event under the hermes contract
    PublishTaskEvent(InWorkspace<contracts::Publication<contracts::TaskEvent>>),
    /// Read events
    Events(Group<history::Events>),
    /// Read, replay, retry and cancel deliveries
    Deliveries(Group<history::Deliveries>),
    /// List or search workspaces
    Workspaces(support::Workspaces),
    /// Show who did what in a workspace
    Audit(InWorkspace<support::Audit>),
    /// Follow a workspace's deliveries
    Tail(InWorkspace<tail::Args>),
    /// Show health, the backlog, the last run and failing endpoints
    Status(status::Args),
    /// Print the Prometheus metrics
    Metrics,
    /// Print an expiring link to the web console
    Console(access::Args),
    /// Print an expiring token for a customer or an operator
    Token(access::TokenArgs),
    /// End every token of one workspace
    RevokeTokens(access::Revoke),
    /// Show what kind of caller the key or token is
    Whoami,
    /// Show or set how long finished work is kept
    Retention(housekeeping::Retention),
    /// Delete everything of one workspace
    Erase(housekeeping::Erase),
    /// Seal every secret again with the component's first sealing key
    Reseal,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum Setup {
    /// Create or update the hermes subscription of an agent's connection
    ///
    /// Reads WEBHOOK_WORKSPACE_ID, WEBHOOK_CONNECTION_ID, WEBHOOK_ADMIN_USER_ID, WEBHOOK_TARGET_URL and WEBHOOK_SIGNING_SECRET.
    Subscription(resolve::DnsCheck),
    /// Create, update or remove the pg_cron job that wakes the component
    ///
    /// Reads DATABASE_URL, WEBHOOK_DISPATCH_URL and WEBHOOK_WORKER_SECRET. Refuses until the audit of `hookspin doctor` passes.
    Scheduler(scheduler::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let Err(error) = run(cli.command, Output { json: cli.json }) else {
        return ExitCode::SUCCESS;
    };
    // The reader has seen enough, as in `hookspin deliveries list --all | head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let (message, code) = (format!("{error:#}"), Kind::of(&error) as u8);
    if cli.json {
        output::note(json!({ "error": message, "exitCode": code }));
    } else {
        output::note(format!("error: {message}"));
    }
    ExitCode::from(code)
}

fn run(command: Command, output: Output) -> Result<()> {
    match command {
        Command::Init(args) => init::run(args, output),
        Command::Up(args) => up::run(args, output),
        Command::WakeLink => wake::link(output),
        Command::Migrate(args) => migrate::run(args, output),
        Command::Uninstall(args) => uninstall::run(args, output),
        Command::Keygen => keygen::run(output),
        Command::Wake(args) => wake::run(args, output),
        Command::Listen(args) => listen::run(args, output),
        Command::Setup(Setup::Subscription(dns)) => contracts::set_up_subscription(&dns, output),
        Command::Setup(Setup::Scheduler(args)) => scheduler::run(args, output),
        Command::Relay(args) => relay::run(args, output),
        Command::EventTypes(command) => catalogue::run(command, output),
        Command::Preview(Group { command, workspace }) => {
            previews::run(command, &workspace.open()?, output)
        }
        Command::Doctor(args) => doctor::run(args, output),
        Command::Subscriptions(group) => {
            subscriptions::run(group.command, &group.workspace.open()?, output)
        }
        Command::Publish(InWorkspace { args, workspace }) => {
            publish::run(args, &workspace.open()?, output)
        }
        Command::PublishRunEvent(InWorkspace { args, workspace }) => {
            contracts::publish_run_event(args, &workspace.open()?, output)
        }
        Command::PublishTaskEvent(InWorkspace { args, workspace }) => {
            contracts::publish_task_event(args, &workspace.open()?, output)
        }
        Command::Events(Group { command, workspace }) => {
            history::events(command, &workspace.open()?, output)
        }
        Command::Deliveries(Group { command, workspace }) => {
            history::deliveries(command, &workspace.open()?, output)
        }
        Command::Tail(InWorkspace { args, workspace }) => {
            tail::run(args, &workspace.open()?, output)
        }
        Command::Workspaces(args) => support::workspaces(args, output),
        Command::Audit(InWorkspace { args, workspace }) => {
            support::audit(args, &workspace.open()?, output)
        }
        Command::RevokeTokens(args) => access::revoke(args, output),
        Command::Status(args) => status::status(args, output),
        Command::Metrics => status::metrics(),
        Command::Console(args) => access::console(args, output),
        Command::Token(args) => access::token(args, output),
        Command::Whoami => access::whoami(output),
        Command::Retention(args) => housekeeping::retention(args, output),
        Command::Erase(args) => housekeeping::erase(args, output),
        Command::Reseal => housekeeping::reseal(output),
        Command::Completions { shell } => completions::run(shell, Cli::command()),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_arguments_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
