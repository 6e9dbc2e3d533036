//! The application's own name, logo and colour for the portal.

use serde::Serialize;
use url::Url;

use super::policy;
use crate::config::{self, ConfigError};

#[derive(Serialize, schemars::JsonSchema)]
pub struct Brand {
    name: String,
    color: String,
    logo: String,
    /// What the Content-Security-Policy must admit for the logo.
    #[serde(skip)]
    pub image_source: Option<String>,
}

impl Brand {
    pub fn load() -> Result<Self, ConfigError> {
        let [name, color, logo] = ["portal_name", "portal_color", "portal_logo"].map(config::text);
        // An unquoted `#` begins a comment in many settings files.
        let color = color.trim_start_matches('#').to_owned();
        if !matches!(color.len(), 0 | 3 | 6) || !color.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            return Err(ConfigError::new(
                "portal_color",
                "must be a colour such as #0a7d55",
            ));
        }
        let image_source = (!logo.is_empty()).then(|| {
            image_source(&logo).ok_or_else(|| {
                ConfigError::new(
                    "portal_logo",
                    "must be an image's https URL, or a data: URL",
                )
            })
        });
        Ok(Self {
            name,
            color,
            image_source: image_source.transpose()?,
            logo,
        })
    }
}

fn image_source(logo: &str) -> Option<String> {
    match logo.starts_with("data:image/") {
        true => Some("data:".into()),
        false => policy::origin(&Url::parse(logo).ok()?.origin().ascii_serialization()),
    }
}
