//! Who did what in a workspace.

use hookspin_api::{AuditEntry, AuditFilter, Page};

use crate::api::{Call, Json, Paging, Query, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/workspaces/{workspace}/audit", allow::READERS, list)
            .named("listAudit", "List who did what"),
    ]
}

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<AuditFilter>),
) -> Result<Json<Page<AuditEntry>>> {
    let cursor = paging.cursor()?;
    Ok(Json(call.ledger()?.list_audit(
        call.scope(),
        filter,
        paging.limit,
        cursor,
    )?))
}
