//! Turns the files of sql/ into the one statement that installs or upgrades a ledger.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, include_dir};
use ring::digest::{SHA256, digest};

use super::online::Step;
use crate::failure::Kind;

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../sql");
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The files of sql/, by their paths inside it.
#[derive(Default)]
pub struct Source(BTreeMap<PathBuf, String>);

impl Source {
    pub fn embedded() -> Self {
        let (mut source, mut folders) = (Self::default(), vec![&EMBEDDED]);
        while let Some(folder) = folders.pop() {
            for entry in folder.entries() {
                match entry {
                    DirEntry::Dir(folder) => folders.push(folder),
                    DirEntry::File(file) => source.add(file.path(), file.contents()),
                }
            }
        }
        source
    }

    pub fn read(root: &Path) -> Result<Self> {
        let (mut source, mut folders) = (Self::default(), vec![root.to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(&folder)
                .with_context(|| format!("cannot read {}", folder.display()))?
            {
                match entry?.path() {
                    path if path.is_dir() => folders.push(path),
                    path => source.add(path.strip_prefix(root)?, &fs::read(&path)?),
                }
            }
        }
        Ok(source)
    }

    pub fn version(&self) -> i32 {
        self.files_in("migrations")
            .fold(0, |version, _| version + 1)
    }

    pub fn online_steps(&self) -> Vec<Step> {
        self.files_in("online")
            .map(|(path, text)| Step::new(path, &without_comments(text)))
            .collect()
    }

    /// With `defers_online_steps`, the script leaves those for the caller to run once it has committed.
    pub fn script(
        &self,
        exposed_schema: Option<&str>,
        defers_online_steps: bool,
    ) -> Result<String> {
        let history = format!("'{{{}}}', '{RELEASE}'", self.checksums()?.join(", "));
        let online_steps = self.online_steps();
        let is_unfinished = defers_online_steps && !online_steps.is_empty();

        let template = Path::new("install/script.sql");
        let mut steps = vec![execute(self.file("install/prepare.sql")?)];
        let helpers = self
            .files_in("install")
            .filter(|(path, _)| *path != template && !path.ends_with("prepare.sql"));
        steps.extend(helpers.map(|(_, text)| execute(text)));
        steps.push(format!(
            "perform hookspin.install_check_history({history});"
        ));
        steps.push("users_grants := hookspin.install_users_grants();".into());
        for (number, (_, text)) in (1..).zip(self.files_in("migrations")) {
            steps.push(format!(
                "perform hookspin.install_migration({number}, {});",
                quoted(text)
            ));
        }
        steps.push("perform hookspin.install_mark_stale();".into());
        for statement in self.definitions() {
            steps.push(format!(
                "perform hookspin.install_define({});",
                quoted(&statement)
            ));
        }
        steps.push(format!(
            "perform hookspin.install_record_history({history}, {is_unfinished});"
        ));
        steps.push("perform hookspin.install_publish_overloads();".into());
        steps.push(execute(self.file("worker_calls.sql")?));
        steps.push("perform hookspin.install_retire_stale();".into());
        steps.push(execute(self.file("views.sql")?));
        // No text can break out of hexadecimal, whatever quotes surround it.
        steps.extend(exposed_schema.map(|schema| {
            format!(
                "perform hookspin.install_expose(convert_from(decode('{}', 'hex'), 'UTF8'));",
                hex::encode(schema)
            )
        }));
        steps.push("perform hookspin.install_guard_wrappers();".into());
        steps.push("perform hookspin.install_drop_retired();".into());
        steps.push(format!(
            "perform hookspin.install_grants({}, users_grants);",
            quoted(self.file("grants.sql")?)
        ));
        if !defers_online_steps {
            let inline = |step: &Step| {
                format!(
                    "perform hookspin.install_online_step({}, {});",
                    quoted(&step.statement),
                    step.is_batch()
                )
            };
            steps.extend(online_steps.iter().map(inline));
        }
        steps.push("perform hookspin.install_clean_up();".into());
        Ok(self
            .file(template)?
            .replace("{{release}}", RELEASE)
            .replace("{{version}}", &self.version().to_string())
            .replace("{{steps}}", &steps.join("\n")))
    }

    /// Git can check files out with Windows's line ends, which must not change a checksum.
    fn add(&mut self, path: &Path, contents: &[u8]) {
        self.0.insert(
            path.to_owned(),
            String::from_utf8_lossy(contents).replace("\r\n", "\n"),
        );
    }

    fn file(&self, path: impl AsRef<Path>) -> Result<&str> {
        let text = self.0.get(path.as_ref()).map(String::as_str);
        text.with_context(|| format!("the SQL lacks {}", path.as_ref().display()))
    }

    fn files_in(&self, folder: &str) -> impl Iterator<Item = (&Path, &str)> {
        let files = self
            .0
            .iter()
            .map(|(path, text)| (path.as_path(), text.as_str()));
        files.filter(move |(path, _)| {
            path.starts_with(folder) && path.extension().is_some_and(|ending| ending == "sql")
        })
    }

    /// A ledger of version 3 kept no checksums, so each migration must also match the list beside it.
    fn checksums(&self) -> Result<Vec<String>> {
        let mut listed = self.file("migrations/SHA256SUMS")?.lines();
        let check = |(path, text): (&Path, &str)| {
            let checksum = hex::encode(digest(&SHA256, text.as_bytes()));
            match listed.next() {
                Some(line) if line.starts_with(&checksum) => Ok(checksum),
                _ => Err(Kind::Conflict.because(format!(
                    "{} does not match migrations/SHA256SUMS: a released migration must not change, and a new one must be listed",
                    path.display()
                ))),
            }
        };
        self.files_in("migrations").map(check).collect()
    }

    /// The statements of sql/functions, each of which begins at the start of a line. Types come
    /// first, then what takes them, then domains, triggers and rows.
    fn definitions(&self) -> Vec<String> {
        let mut statements: Vec<String> = Vec::new();
        for (_, text) in self.files_in("functions") {
            for line in without_comments(text).split_inclusive('\n') {
                match statements.last_mut() {
                    Some(last) if !line.starts_with("create ") && !line.starts_with("insert ") => {
                        last.push_str(line)
                    }
                    _ => statements.push(line.to_owned()),
                }
            }
        }
        statements.sort_by_key(|statement| {
            match statement
                .trim_start_matches("create ")
                .trim_start_matches("or replace ")
                .split(' ')
                .next()
            {
                Some("type") => 0,
                Some("function" | "procedure") => 1,
                _ => 2,
            }
        });
        statements
    }
}

fn without_comments(text: &str) -> String {
    let code: String = text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("--"))
        .collect();
    code.trim_start().to_owned()
}

fn quoted(sql: &str) -> String {
    format!("$hookspin_sql${}$hookspin_sql$", sql.trim_end())
}

fn execute(sql: &str) -> String {
    format!("execute {};", quoted(sql))
}
