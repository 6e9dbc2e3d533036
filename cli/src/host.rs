//! The hosts that `init` has settings for. Their limits are those in docs/deploy.md.

use clap::ValueEnum;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Host {
    /// Any with no limit on a request's time, such as `hookspin up` or SpinKube
    #[default]
    Unlimited,
    AkamaiStandard,
    AkamaiExtended,
    FermyonCloud,
}

impl Host {
    /// Spin variables, in capitals.
    pub fn variables(self) -> &'static [(&'static str, &'static str)] {
        // These platforms take no runtime config, so they cannot have the network guard.
        const ALLOWLIST: (&str, &str) = ("EGRESS", "allowlist");
        match self {
            // A run then claims for just under a minute, which suits a cron, and allows the longest timeout.
            Self::Unlimited => &[("RUN_SECONDS", "75")],
            Self::AkamaiStandard => &[
                ("RUN_SECONDS", "15"),
                ("MEMORY_MIB", "20"),
                ("CPU_MS", "500"),
                ALLOWLIST,
            ],
            Self::AkamaiExtended => &[
                ("RUN_SECONDS", "30"),
                ("MEMORY_MIB", "128"),
                ("CPU_MS", "1000"),
                ALLOWLIST,
            ],
            Self::FermyonCloud => &[("RUN_SECONDS", "30"), ALLOWLIST],
        }
    }

    pub fn next_step(self) -> &'static str {
        match self {
            Self::Unlimited => "run `hookspin up`",
            _ => "deploy with the file's variables and an allowed_host, as docs/deploy.md shows",
        }
    }
}
