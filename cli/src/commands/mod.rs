//! Every command, or group of commands, as a module.

pub mod access;
pub mod catalogue;
pub mod completions;
pub mod contracts;
pub mod doctor;
pub mod history;
pub mod housekeeping;
pub mod init;
pub mod keygen;
pub mod listen;
pub mod migrate;
pub mod previews;
pub mod publish;
mod recovery;
pub mod relay;
pub mod scheduler;
pub mod status;
pub mod subscription_settings;
pub mod subscriptions;
pub mod support;
pub mod tail;
pub mod uninstall;
pub mod up;
pub mod wake;
