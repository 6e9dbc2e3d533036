//! One attempt at a test event, made while the caller waits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    api::{Call, Json, Problem, Result},
    dispatch,
    ledger::arguments,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestResult {
    delivery_id: Uuid,
    succeeded: bool,
    /// What happened, as in a delivery's attempts.
    category: String,
    /// The receiver's HTTP status, if it answered.
    status: Option<u16>,
    duration_ms: Option<u32>,
}

pub fn send(call: &Call, (): ()) -> Result<Json<TestResult>> {
    let subscription = super::find(call)?;
    let ledger = call.ledger()?;
    let delivery_id = dispatch::send_test_event(ledger, call.workspace(), subscription.id)?;
    let result: Option<TestResult> = ledger.call(
        "get_test_result",
        arguments![workspace_id => call.workspace(), delivery_id => delivery_id],
    )?;
    result
        .map(Json)
        .ok_or_else(|| Problem::new(503, "The test event's result was not recorded: try again."))
}
