//! Sending deliveries again or sooner, and cancelling them.

use hookspin_api::{Delivery, RecoveredBatch, Recovery, RetriedBatch};
use uuid::Uuid;

use super::{Ledger, LedgerError, Scope, arguments};

impl Ledger {
    pub fn replay_delivery(&self, scope: Scope, id: Uuid) -> Result<Delivery, LedgerError> {
        self.call(
            "replay_delivery",
            scope.acting(arguments![delivery_id => id]),
        )
    }

    pub fn retry_delivery(&self, scope: Scope, id: Uuid) -> Result<Delivery, LedgerError> {
        self.call(
            "retry_delivery",
            scope.acting(arguments![delivery_id => id]),
        )
    }

    pub fn cancel_delivery(&self, scope: Scope, id: Uuid) -> Result<Delivery, LedgerError> {
        self.call(
            "cancel_delivery",
            scope.acting(arguments![delivery_id => id]),
        )
    }

    pub fn retry_subscription(
        &self,
        scope: Scope,
        id: Uuid,
        cursor: Option<Uuid>,
    ) -> Result<RetriedBatch, LedgerError> {
        let arguments = arguments![subscription_id => id, cursor => cursor];
        self.call("retry_subscription", scope.acting(arguments))
    }

    pub fn recover(
        &self,
        scope: Scope,
        id: Uuid,
        recovery: Recovery,
    ) -> Result<RecoveredBatch, LedgerError> {
        let arguments = arguments![
            subscription_id => id,
            since => recovery.since,
            until => recovery.until,
            event_types => recovery.event_types,
            includes_succeeded => recovery.include_succeeded,
            includes_earlier => recovery.include_earlier,
            is_dry_run => recovery.dry_run,
            cursor => recovery.cursor,
        ];
        self.call("recover", scope.acting(arguments))
    }
}
