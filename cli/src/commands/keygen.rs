//! Fresh keys, as lines for a `.env` file.

use anyhow::{Result, anyhow};
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::{Map, Value};

use crate::output::{self, Output};

pub const KEYS: [&str; 5] = [
    "WORKER_KEY",
    "API_KEY",
    "OPERATOR_KEY",
    "PUBLISH_KEY",
    "SEALING_KEY",
];

pub fn run(output: Output) -> Result<()> {
    let mut keys = Map::new();
    for name in KEYS {
        keys.insert(format!("SPIN_VARIABLE_{name}"), random_hex(32)?.into());
    }
    if output.json {
        return output::line(Value::Object(keys));
    }
    keys.iter()
        .try_for_each(|(name, key)| output::line(format!("{name}={}", output::cell(key))))
}

pub fn random_hex(bytes: usize) -> Result<String> {
    let mut bytes = vec![0; bytes];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| anyhow!("the system gave no random bytes"))?;
    Ok(hex::encode(bytes))
}
