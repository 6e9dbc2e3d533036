//! One attempt at a test event, made while the caller waits.

use hookspin_api::TestResult;

use crate::{
    api::{Call, Json, Problem, Result},
    dispatch,
};

pub fn send(call: &Call, (): ()) -> Result<Json<TestResult>> {
    let subscription = super::find(call)?;
    let ledger = call.ledger()?;
    let delivery_id = dispatch::send_test_event(ledger, call.workspace(), subscription.id)?;
    let result = ledger.get_test_result(call.workspace(), &delivery_id)?;
    result
        .map(Json)
        .ok_or_else(|| Problem::new(503, "The test event's result was not recorded: try again."))
}
