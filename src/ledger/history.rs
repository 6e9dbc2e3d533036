//! Reading workspaces, events, deliveries, attempts and the audit log.

use chrono::{DateTime, Utc};
use hookspin_api::{
    Attempt, AttemptFilter, AuditEntry, AuditFilter, Delivery, DeliveryFilter, EventFilter,
    EventOutcome, EventSummary, Found, Page, Statistics, StoredEvent, Workspace, WorkspaceFilter,
};
use uuid::Uuid;

use super::{Label, Ledger, LedgerError, Scope, arguments};

impl Ledger {
    pub fn search(&self, text: &str, cursor: Option<String>) -> Result<Page<Found>, LedgerError> {
        self.call(
            "search",
            arguments![key => text, id => text.parse::<Uuid>().ok(), cursor => cursor],
        )
    }

    pub fn get_statistics(&self, scope: Scope, id: Uuid) -> Result<Statistics, LedgerError> {
        self.call("get_statistics", scope.reading(arguments![id => id]))
    }

    pub fn list_workspaces(
        &self,
        filter: WorkspaceFilter,
        page_size: i32,
        cursor: Option<String>,
    ) -> Result<Page<Workspace>, LedgerError> {
        self.call(
            "list_workspaces",
            arguments![page_size => page_size, cursor => cursor, search => filter.search],
        )
    }

    pub fn list_events(
        &self,
        scope: Scope,
        filter: EventFilter,
        page_size: i32,
        cursor: Option<Uuid>,
    ) -> Result<Page<EventSummary>, LedgerError> {
        let arguments = arguments![
            page_size => page_size,
            cursor => cursor,
            event_type => filter.r#type,
            idempotency_key => filter.idempotency_key,
            since => filter.since,
            until => filter.until,
        ];
        self.call("list_events", scope.reading(arguments))
    }

    pub fn get_event(&self, scope: Scope, event_id: Uuid) -> Result<StoredEvent, LedgerError> {
        self.call("get_event", scope.reading(arguments![event_id => event_id]))
    }

    /// `before` is the creation time and id of the last subscription already seen.
    pub fn list_outcomes(
        &self,
        scope: Scope,
        event_id: Uuid,
        before: Option<(DateTime<Utc>, Uuid)>,
        how_many: i32,
    ) -> Result<Vec<EventOutcome>, LedgerError> {
        let (before_time, before_id) = before.unzip();
        let arguments = arguments![
            event_id => event_id,
            how_many => how_many,
            before_time => before_time,
            before_id => before_id,
        ];
        self.call("list_outcomes", scope.reading(arguments))
    }

    pub fn list_deliveries(
        &self,
        scope: Scope,
        filter: DeliveryFilter,
        page_size: i32,
        cursor: Option<Uuid>,
    ) -> Result<Page<Delivery>, LedgerError> {
        let arguments = arguments![
            page_size => page_size,
            cursor => cursor,
            state => Label(filter.state),
            is_failing => filter.failing.unwrap_or(false),
            subscription_id => filter.subscription_id,
            event_id => filter.event_id,
            event_type => filter.event_type,
            since => filter.since,
            until => filter.until,
        ];
        self.call("list_deliveries", scope.reading(arguments))
    }

    pub fn get_delivery(&self, scope: Scope, id: Uuid) -> Result<Delivery, LedgerError> {
        self.call("get_delivery", scope.reading(arguments![delivery_id => id]))
    }

    pub fn list_attempts(
        &self,
        scope: Scope,
        delivery_id: Uuid,
        filter: AttemptFilter,
        page_size: i32,
        cursor: Option<i32>,
    ) -> Result<Page<Attempt>, LedgerError> {
        let arguments = arguments![
            delivery_id => delivery_id,
            page_size => page_size,
            cursor => cursor,
            category => Label(filter.category),
        ];
        self.call("list_attempts", scope.reading(arguments))
    }

    pub fn list_audit(
        &self,
        scope: Scope,
        filter: AuditFilter,
        page_size: i32,
        cursor: Option<Uuid>,
    ) -> Result<Page<AuditEntry>, LedgerError> {
        let arguments = arguments![
            page_size => page_size,
            cursor => cursor,
            subscription_id => filter.subscription_id,
            action => Label(filter.action),
            since => filter.since,
            until => filter.until,
        ];
        self.call("list_audit", scope.reading(arguments))
    }
}
