//! Fresh keys, as lines for a `.env` file.

use anyhow::{Result, anyhow};
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::{Map, Value};

use crate::output::{self, Output};

pub fn run(output: Output) -> Result<()> {
    let mut keys = Map::new();
    for name in ["WORKER_KEY", "API_KEY", "OPERATOR_KEY", "SEALING_KEY"] {
        let mut bytes = [0; 32];
        SystemRandom::new()
            .fill(&mut bytes)
            .map_err(|_| anyhow!("the system gave no random bytes"))?;
        keys.insert(format!("SPIN_VARIABLE_{name}"), hex::encode(bytes).into());
    }
    if output.json {
        return output::line(Value::Object(keys));
    }
    keys.iter()
        .try_for_each(|(name, key)| output::line(format!("{name}={}", output::cell(key))))
}
