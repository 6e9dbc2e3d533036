//! Finding a workspace.

use hookspin_api::{Page, Workspace, WorkspaceFilter};

use crate::api::{Call, Json, Paging, Query, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/workspaces", allow::OPERATORS, list).named(
            "listWorkspaces",
            "List workspaces by id; a page may be short, and only a null cursor ends the list",
        ),
    ]
}

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<WorkspaceFilter>),
) -> Result<Json<Page<Workspace>>> {
    // The cursor is an id, in a form that a query's trimming cannot change.
    let cursor = paging
        .cursor::<String>()?
        .map(|cursor| String::from_utf8(hex::decode(cursor).ok()?).ok());
    let cursor = cursor
        .map(|id| id.ok_or_else(Paging::unknown_cursor))
        .transpose()?;
    let mut page = call
        .ledger()?
        .list_workspaces(filter, paging.limit, cursor)?;
    page.next_cursor = page.next_cursor.map(hex::encode);
    Ok(Json(page))
}
