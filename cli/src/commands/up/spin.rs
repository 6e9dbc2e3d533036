//! Finding, starting and ending the Spin process.

use std::fs::{self, DirBuilder};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf, absolute};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use crate::commands::keygen;
use crate::failure::Kind;
use crate::settings_file::SettingsFile;
use crate::{env, output};

const GUARD: &str = include_str!("../../../../runtime-config.toml");
const RUNTIME_CONFIG: &str = "runtime-config.toml";
const ROOTS: &str = "SSL_CERT_FILE";
const OLDEST: (u32, u32) = (3, 4);
const HOW_TO_GET_IT: &str =
    "install it from https://spinframework.dev/install, or name it in the SPIN variable";
/// Each request under way holds a socket, as does each idle connection, and Spin exits when it has none left.
const DESCRIPTORS: u64 = 65_536;
/// For the database, callers and Spin itself.
const OTHER_DESCRIPTORS: u64 = 256;
/// About five runs can overlap, and one whose endpoints stall holds up to five sockets for each slot.
const DESCRIPTORS_FOR_A_SLOT: u64 = 25;
/// Spin keeps an idle connection to each origin, and has no limit on them.
const NO_POOLING: &str = "[outbound_http]\nconnection_pooling = false\n";

pub struct Spin {
    command: Command,
    /// Spin's working and temporary folder. There it finds no `.env`, and leaves nothing behind.
    folder: TempDir,
    runtime_config: String,
}

/// A running Spin, which ends when this is dropped.
pub struct Running(Child);

impl Spin {
    pub fn new(args: &super::Args, listen: SocketAddr, settings: &SettingsFile) -> Result<Self> {
        let program = PathBuf::from(env::optional("SPIN").unwrap_or("spin".into()));
        check_version(&program)?;
        let (manifest, folder) = (
            absolute(manifest(args)?)?,
            TempDir::with_prefix("hookspin-")?,
        );
        warn_of_unknown_variables(settings, &fs::read_to_string(&manifest)?);

        let is_on_path = program.components().count() == 1;
        let mut command = Command::new(if is_on_path {
            program
        } else {
            absolute(program)?
        });
        command.arg("up").arg("--from").arg(manifest);
        // With no state folder, Spin writes nothing beside the manifest and opens no log for each request.
        command.args(["--listen", &listen.to_string(), "--state-dir", ""]);
        let is_unset = |(name, _): &(&String, &String)| env::in_environment(name).is_none();
        command.envs(settings.values.iter().filter(is_unset));
        // The system often sets this one, and the file's is meant for this database.
        let roots = settings.values.get(ROOTS).cloned();
        if let Some(roots) = roots.or(env::in_environment(ROOTS)) {
            command.env(ROOTS, absolute(roots)?);
        }
        command
            .current_dir(folder.path())
            .env("TMPDIR", folder.path())
            .stdin(Stdio::null());

        // The guard has no exceptions, so it cannot go with receivers that are meant to be private.
        let is_open = settings
            .variable("EGRESS")
            .is_some_and(|egress| egress.eq_ignore_ascii_case("open"));
        let wants_guard = !is_open && settings.variable("EXEMPT_ORIGINS").is_none();
        let mut runtime_config = String::from(if wants_guard { GUARD } else { "" });
        let descriptors = rlimit::increase_nofile_limit(DESCRIPTORS)?;
        if descriptors < DESCRIPTORS / 8 {
            runtime_config += NO_POOLING;
            let slots = (descriptors.saturating_sub(OTHER_DESCRIPTORS) / DESCRIPTORS_FOR_A_SLOT)
                .clamp(4, 256);
            let given = settings
                .variable("MAX_IN_FLIGHT")
                .and_then(|slots| slots.parse().ok());
            command.env(
                "SPIN_VARIABLE_MAX_IN_FLIGHT",
                slots.min(given.unwrap_or(slots)).to_string(),
            );
            let pooling = match args.runtime_config_file {
                Some(_) => "your runtime config should turn connection_pooling off",
                None => "no connection is reused",
            };
            output::note(format!(
                "warning: only {descriptors} files may be open, so a run has at most {slots} slots and {pooling}: raise the hard limit to {DESCRIPTORS}"
            ));
        }
        let file = args
            .runtime_config_file
            .as_ref()
            .map(absolute)
            .transpose()?;
        command
            .arg("--runtime-config-file")
            .arg(file.unwrap_or(folder.path().join(RUNTIME_CONFIG)));

        // Ctrl-C reaches a whole group, and Spin would drop its requests at once.
        command.process_group(0);
        #[cfg(target_os = "linux")]
        // SAFETY: the hook makes one system call, and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::set_parent_process_death_signal(Some(
                    Signal::TERM,
                ))?)
            });
        }
        Ok(Self {
            command,
            folder,
            runtime_config,
        })
    }

    pub fn start(&mut self) -> Result<Running> {
        // Systems clear out old temporary files.
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.folder.path())?;
        fs::write(
            self.folder.path().join(RUNTIME_CONFIG),
            &self.runtime_config,
        )?;
        self.command
            .env("SPIN_VARIABLE_INSTANCE", keygen::random_hex(8)?);
        Ok(Running(self.command.spawn().context("cannot start Spin")?))
    }
}

impl Running {
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Running {
    /// Spin serves from a child of its own, which may outlive it.
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

fn manifest(args: &super::Args) -> Result<PathBuf> {
    let beside_us = std::env::current_exe()?.with_file_name("spin.toml");
    let places = args
        .from
        .clone()
        .map_or_else(|| vec![beside_us, "spin.toml".into()], |given| vec![given]);
    places.into_iter().find(|path| path.exists()).ok_or_else(|| {
        Kind::BadInput.because("there is no spin.toml: run this in the unpacked archive or a built checkout, or give --from")
    })
}

fn warn_of_unknown_variables(settings: &SettingsFile, manifest: &str) {
    for name in settings.values.keys() {
        if let Some(variable) = name.strip_prefix("SPIN_VARIABLE_")
            && !manifest.contains(&format!("{{{{ {} }}}}", variable.to_lowercase()))
        {
            output::note(format!(
                "warning: {name} is not a variable of the component, and has no effect"
            ));
        }
    }
}

fn check_version(program: &Path) -> Result<()> {
    let printed = match Command::new(program).arg("--version").output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(Kind::BadInput.because(format!("Spin was not found: {HOW_TO_GET_IT}")));
        }
        printed => printed.context("cannot run Spin")?.stdout,
    };
    let printed = String::from_utf8_lossy(&printed);
    let version = printed.strip_prefix("spin ").and_then(|version| {
        let mut numbers = version.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    });
    match version {
        Some((major, minor)) if (major, minor) < OLDEST => Err(Kind::BadInput.because(format!(
            "Spin {major}.{minor} is too old, as Hookspin needs {}.{} or later: {HOW_TO_GET_IT}",
            OLDEST.0, OLDEST.1
        ))),
        _ => Ok(()),
    }
}
