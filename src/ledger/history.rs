//! Reading events, deliveries and attempts, and sending deliveries again.

use hookspin_api::{
    Attempt, AttemptFilter, Delivery, DeliveryFilter, EventFilter, EventSummary, Page,
    RecoveredBatch, Recovery, StoredEvent,
};
use uuid::Uuid;

use super::{Label, Ledger, LedgerError, Scope, arguments};

impl Ledger {
    pub fn list_events(
        &self,
        scope: Scope,
        filter: EventFilter,
        page_size: i32,
        cursor: Option<Uuid>,
    ) -> Result<Page<EventSummary>, LedgerError> {
        self.call(
            "list_events",
            arguments![
                caller => Label(scope.caller),
                workspace_id => scope.workspace_id,
                page_size => page_size,
                cursor => cursor,
                event_type => filter.r#type,
                since => filter.since,
                until => filter.until,
            ],
        )
    }

    pub fn get_event(&self, scope: Scope, event_id: Uuid) -> Result<StoredEvent, LedgerError> {
        self.call(
            "get_event",
            arguments![
                caller => Label(scope.caller),
                workspace_id => scope.workspace_id,
                event_id => event_id,
            ],
        )
    }

    pub fn list_deliveries(
        &self,
        scope: Scope,
        filter: DeliveryFilter,
        page_size: i32,
        cursor: Option<Uuid>,
    ) -> Result<Page<Delivery>, LedgerError> {
        self.call(
            "list_deliveries",
            arguments![
                caller => Label(scope.caller),
                workspace_id => scope.workspace_id,
                page_size => page_size,
                cursor => cursor,
                state => Label(filter.state),
                subscription_id => filter.subscription_id,
                event_id => filter.event_id,
                event_type => filter.event_type,
                since => filter.since,
                until => filter.until,
            ],
        )
    }

    pub fn list_attempts(
        &self,
        scope: Scope,
        delivery_id: Uuid,
        filter: AttemptFilter,
        page_size: i32,
        cursor: Option<i32>,
    ) -> Result<Page<Attempt>, LedgerError> {
        self.call(
            "list_attempts",
            arguments![
                caller => Label(scope.caller),
                workspace_id => scope.workspace_id,
                delivery_id => delivery_id,
                page_size => page_size,
                cursor => cursor,
                category => Label(filter.category),
            ],
        )
    }

    pub fn get_delivery(&self, scope: Scope, id: Uuid) -> Result<Delivery, LedgerError> {
        self.call_on_delivery("get_delivery", scope, id)
    }

    pub fn replay_delivery(&self, scope: Scope, id: Uuid) -> Result<Delivery, LedgerError> {
        self.call_on_delivery("replay_delivery", scope, id)
    }

    pub fn cancel_delivery(&self, scope: Scope, id: Uuid) -> Result<Delivery, LedgerError> {
        self.call_on_delivery("cancel_delivery", scope, id)
    }

    pub fn recover(
        &self,
        scope: Scope,
        subscription_id: Uuid,
        recovery: Recovery,
    ) -> Result<RecoveredBatch, LedgerError> {
        self.call(
            "recover",
            arguments![
                caller => Label(scope.caller),
                workspace_id => scope.workspace_id,
                subscription_id => subscription_id,
                since => recovery.since,
                cursor => recovery.cursor,
            ],
        )
    }

    fn call_on_delivery(
        &self,
        function: &str,
        scope: Scope,
        delivery_id: Uuid,
    ) -> Result<Delivery, LedgerError> {
        self.call(
            function,
            arguments![
                caller => Label(scope.caller),
                workspace_id => scope.workspace_id,
                delivery_id => delivery_id,
            ],
        )
    }
}
