//! The one private file that `init` writes, and that `up` and the other commands read.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::env;
use crate::failure::Kind;

const DEFAULT_PATH: &str = "hookspin.env";

pub struct SettingsFile {
    pub path: PathBuf,
    pub values: BTreeMap<String, String>,
    text: String,
}

impl SettingsFile {
    /// A file that does not exist has no values.
    pub fn read() -> Result<Self> {
        let path = PathBuf::from(env::optional(env::SETTINGS).unwrap_or(DEFAULT_PATH.into()));
        let cannot_read = || format!("cannot read {}", path.display());
        let text = match fs::File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            file => io::read_to_string(
                encoding_rs_io::DecodeReaderBytesBuilder::new()
                    .strip_bom(true)
                    .build(file.with_context(cannot_read)?),
            )
            .with_context(cannot_read)?,
        };
        let mut values = BTreeMap::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((name, value)) = line.split_once('=') else {
                let fault = format!("line {number} of {} is not NAME=value", path.display());
                return Err(Kind::BadInput.because(fault));
            };
            let name = name.trim_start_matches("export ").trim();
            values.insert(name.to_owned(), without_comment(value.trim()).to_owned());
        }
        values.retain(|_, value| !value.is_empty());
        Ok(Self { path, values, text })
    }

    /// A Spin variable, given in capitals. The environment comes before the file.
    pub fn variable(&self, name: &str) -> Option<String> {
        let name = format!("SPIN_VARIABLE_{name}");
        env::optional(&name).or_else(|| self.values.get(&name).cloned())
    }

    /// Adds the settings that the file lacks, and returns once they are on disk.
    pub fn add(&mut self, settings: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let mut lines = String::new();
        for (name, value) in settings {
            self.values.entry(name).or_insert_with_key(|name| {
                lines += &format!("{name}={value}\n");
                value
            });
        }
        let save = || -> io::Result<()> {
            if lines.is_empty() {
                return fs::set_permissions(&self.path, fs::Permissions::from_mode(0o600));
            }
            // Written whole, since the file may have been in another encoding. Only its owner can read the new one.
            let path = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
            let mut file = NamedTempFile::new_in(path.with_file_name(""))?;
            let kept = self.text.lines().map(|line| format!("{line}\n"));
            file.write_all((kept.collect::<String>() + &lines).as_bytes())?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        save().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Nothing in a value is expanded, since a password may hold a `$` or a `#`.
fn without_comment(value: &str) -> &str {
    let quoted = |quote: char| Some(value.strip_prefix(quote)?.split_once(quote)?.0);
    let bare = || value.split(" #").next().unwrap_or_default().trim();
    quoted('"').or(quoted('\'')).unwrap_or_else(bare)
}
