//! Reads the parts of `spin.toml` and the runtime config that Hookspin uses.

use std::{
    collections::HashMap,
    env, fs,
    net::IpAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ip_network::IpNetwork;
use serde::{Deserialize, de::DeserializeOwned};

use crate::allowlist::Allowlist;

pub struct Manifest {
    pub source: PathBuf,
    pub variables: HashMap<String, String>,
    pub allowlist: Allowlist,
}

#[derive(Deserialize)]
struct ManifestFile {
    #[serde(default)]
    variables: HashMap<String, Variable>,
    component: HashMap<String, Component>,
}

#[derive(Deserialize)]
struct Variable {
    default: Option<String>,
}

#[derive(Deserialize)]
struct Component {
    source: PathBuf,
    #[serde(default)]
    allowed_outbound_hosts: Vec<String>,
    #[serde(default)]
    variables: HashMap<String, String>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let file: ManifestFile = read_toml(path)?;
        ensure!(
            file.component.len() == 1,
            "the stand-in runs exactly one component"
        );
        for name in file.variables.keys() {
            let is_word = |word: &str| word.starts_with(|first: char| first.is_ascii_lowercase());
            ensure!(
                name.split('_').all(is_word),
                "each word of the variable name {name} must start with a letter, as on Spin"
            );
        }
        let component = file.component.into_values().next().expect("there is one");
        let fill = |template: &String| fill(template, &file.variables);
        let allowed: Vec<_> = component
            .allowed_outbound_hosts
            .iter()
            .map(fill)
            .collect::<Result<_>>()?;
        let variables = component
            .variables
            .iter()
            .map(|(name, template)| Ok((name.clone(), fill(template)?)));
        Ok(Self {
            source: path.with_file_name("").join(component.source),
            variables: variables.collect::<Result<_>>()?,
            allowlist: Allowlist::new(&allowed),
        })
    }
}

/// A template is plain text, or one `{{ variable }}` and nothing else.
fn fill(template: &str, variables: &HashMap<String, Variable>) -> Result<String> {
    let Some(name) = template
        .strip_prefix("{{")
        .and_then(|rest| rest.strip_suffix("}}"))
        .map(str::trim)
    else {
        ensure!(
            !template.contains("{{"),
            "the stand-in cannot fill in {template}"
        );
        return Ok(template.to_owned());
    };
    let declared = variables
        .get(name)
        .with_context(|| format!("the variable {name} is not declared"))?;
    let given = env::var(format!("SPIN_VARIABLE_{}", name.to_uppercase())).ok();
    given
        .or_else(|| declared.default.clone())
        .with_context(|| format!("the variable {name} is not set"))
}

#[derive(Default)]
pub struct BlockedNetworks {
    private: bool,
    networks: Vec<IpNetwork>,
}

impl BlockedNetworks {
    pub fn contains(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        (self.private && !IpNetwork::from(address).is_global())
            || self
                .networks
                .iter()
                .any(|network| network.contains(address))
    }
}

#[derive(Default)]
pub struct RuntimeConfig {
    pub blocked: BlockedNetworks,
    pub closes_connections: bool,
}

pub fn runtime_config(path: &Path) -> Result<RuntimeConfig> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(default)]
        outbound_networking: OutboundNetworking,
        outbound_http: Option<OutboundHttp>,
    }
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct OutboundNetworking {
        block_networks: Vec<String>,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct OutboundHttp {
        #[serde(default)]
        connection_pooling: bool,
    }

    let file: File = read_toml(path)?;
    let mut blocked = BlockedNetworks::default();
    for entry in file.outbound_networking.block_networks {
        match entry.as_str() {
            "private" => blocked.private = true,
            network => blocked.networks.push(network.parse()?),
        }
    }
    Ok(RuntimeConfig {
        blocked,
        closes_connections: file
            .outbound_http
            .is_some_and(|http| !http.connection_pooling),
    })
}

fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let context = || format!("cannot read {}", path.display());
    toml::from_str(&fs::read_to_string(path).with_context(context)?).with_context(context)
}
