//! Completion scripts for shells.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

pub fn run(shell: Shell, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "hookspin", &mut script);
    output::verbatim(script)
}
