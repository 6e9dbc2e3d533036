//! Storing events. A payload's bytes are never rewritten.

use hookspin_api::{NewEvent, RunEvent, TaskEvent, Version};
use serde::Deserialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{Ledger, LedgerError, arguments};

#[derive(Deserialize)]
pub struct Published<T> {
    pub stored: T,
    /// Whether a run is claiming, and so will find the new work.
    pub attended: bool,
}

impl Ledger {
    pub fn publish_event(
        &self,
        workspace_id: &str,
        event: NewEvent,
    ) -> Result<Published<Uuid>, LedgerError> {
        self.call(
            "publish_one",
            arguments![
                workspace_id => workspace_id,
                event_type => event.event_type.trim_matches(' '),
                payload => into_text(event.payload),
                idempotency_key => event.idempotency_key,
                ordering_key => event.ordering_key,
            ],
        )
    }

    pub fn publish_batch(
        &self,
        workspace_id: &str,
        events: Vec<NewEvent>,
    ) -> Result<Published<Vec<Uuid>>, LedgerError> {
        let (mut event_types, mut payloads, mut idempotency_keys, mut ordering_keys) =
            (vec![], vec![], vec![], vec![]);
        for event in events {
            event_types.push(event.event_type.trim_matches(' ').to_owned());
            payloads.push(into_text(event.payload));
            idempotency_keys.push(event.idempotency_key);
            ordering_keys.push(event.ordering_key);
        }
        self.call(
            "publish_batch",
            arguments![
                workspace_id => workspace_id,
                event_types => event_types,
                payloads => payloads,
                idempotency_keys => idempotency_keys,
                ordering_keys => ordering_keys,
            ],
        )
    }

    pub fn publish_run_event(
        &self,
        workspace_id: &str,
        event: RunEvent,
        idempotency_key: Option<String>,
    ) -> Result<Published<Uuid>, LedgerError> {
        let resource_version = match event.resource_version {
            Version::Number(number) => number.to_string(),
            Version::Digits(digits) => digits,
        };
        self.call(
            "publish_one_run_event",
            arguments![
                workspace_id => workspace_id,
                event_type => event.event_type.trim_matches(' '),
                app_id => event.app_id,
                subject_id => event.subject_id,
                resource_version => resource_version,
                state => event.state.trim_matches(' '),
                idempotency_key => idempotency_key,
            ],
        )
    }

    pub fn publish_task_event(
        &self,
        workspace_id: &str,
        event: TaskEvent,
        idempotency_key: Option<String>,
    ) -> Result<Published<Uuid>, LedgerError> {
        self.call(
            "publish_one_task_event",
            arguments![
                workspace_id => workspace_id,
                event_type => event.event_type.trim_matches(' '),
                task_id => event.task_id,
                task_version => event.task_version,
                actor_id => event.actor_id,
                connection_id => event.connection_id,
                executor_id => event.executor_id,
                idempotency_key => idempotency_key,
            ],
        )
    }
}

fn into_text(payload: Box<RawValue>) -> String {
    Box::<str>::from(payload).into()
}
