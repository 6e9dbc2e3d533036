//! Test events and challenges.

use hookspin_api::{QueuedTest, TestEvent, TestResult};

use crate::{
    api::{Accepted, Call, Json, Operation, Output, Problem, Result},
    dispatch,
    host::inbound::Response,
    ledger::runs::Test,
};

pub enum Tested {
    Sent(TestResult),
    Queued(QueuedTest),
}

impl Output for Tested {
    fn into_response(self) -> Response {
        match self {
            Self::Sent(result) => Json(result).into_response(),
            Self::Queued(test) => Accepted(test).into_response(),
        }
    }

    fn describe(operation: &mut Operation) {
        <Json<TestResult> as Output>::describe(operation);
        Accepted::<QueuedTest>::describe(operation);
    }
}

pub fn send(call: &Call, Json(test): Json<TestEvent>) -> Result<Tested> {
    let (subscription, ledger) = (super::find(call)?, call.ledger()?);
    let event_type = test.r#type.as_deref().map(str::trim);
    if subscription.pull {
        let delivery_id = ledger.queue_test_event(call.workspace(), subscription.id, event_type)?;
        return Ok(Tested::Queued(QueuedTest { delivery_id }));
    }
    let sent = dispatch::send_test_event(
        ledger,
        call.workspace(),
        subscription.id,
        Test::Example(event_type),
    )?;
    result_of(call, &sent.delivery_id).map(Tested::Sent)
}

pub fn verify(call: &Call, (): ()) -> Result<Json<TestResult>> {
    let (subscription, ledger) = (super::find(call)?, call.ledger()?);
    if subscription.pull {
        return Err(Problem::new(
            409,
            "A subscription that is pulled has no URL to verify.",
        ));
    }
    let sent =
        dispatch::send_test_event(ledger, call.workspace(), subscription.id, Test::Challenge)?;
    let mut result = result_of(call, &sent.delivery_id)?;
    result.error = sent.fault.map(String::from).or(result.error);
    if result.succeeded {
        ledger.confirm_endpoint(call.scope(), subscription.id, &sent.url)?;
        call.run_afterwards();
    }
    Ok(Json(result))
}

fn result_of(call: &Call, delivery_id: &str) -> Result<TestResult> {
    let result = call
        .ledger()?
        .get_test_result(call.workspace(), delivery_id)?;
    result.ok_or_else(|| Problem::new(503, "The test event's result was not recorded: try again."))
}
