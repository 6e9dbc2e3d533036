//! The outcome of each check.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::output::{self, Output};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Fail,
    Note,
    Ok,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    check: &'static str,
    message: String,
}

#[derive(Default)]
pub struct Report {
    findings: Vec<Finding>,
}

impl Report {
    pub fn add(&mut self, level: Level, check: &'static str, message: impl Into<String>) {
        self.findings.push(Finding {
            level,
            check,
            message: message.into(),
        });
    }

    /// Records what a check established. One that could not be made has failed.
    pub fn settle(&mut self, check: &'static str, outcome: Result<String>) {
        match outcome {
            Ok(message) => self.add(Level::Ok, check, message),
            Err(error) => self.add(Level::Fail, check, format!("{error:#}")),
        }
    }

    pub fn failures(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.level == Level::Fail)
            .count()
    }

    pub fn print(&self, output: Output) -> Result<()> {
        if output.json {
            return output::line(
                json!({ "passed": self.failures() == 0, "findings": self.findings }),
            );
        }
        self.findings.iter().try_for_each(
            |Finding {
                 level,
                 check,
                 message,
             }| {
                let level = match level {
                    Level::Fail => "FAIL",
                    Level::Note => "note",
                    Level::Ok => "ok",
                };
                output::line(format!("{level:<5} {check:<10} {message}"))
            },
        )
    }
}
