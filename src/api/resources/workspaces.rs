//! Finding a workspace, or something in any of them.

use hookspin_api::{Found, Page, Search, Workspace, WorkspaceFilter};

use crate::api::{Call, Json, Paging, Query, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/workspaces", allow::OPERATORS, list).named(
            "listWorkspaces",
            "List workspaces by id; a page may be short, and only a null cursor ends the list",
        ),
        Route::new("GET /v1/search", allow::OPERATORS, search).named("search", "Find an id or an idempotency key; each page covers 2,000 workspaces, whatever the limit"),
    ]
}

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<WorkspaceFilter>),
) -> Result<Json<Page<Workspace>>> {
    walk(&paging, |cursor| {
        Ok(call
            .ledger()?
            .list_workspaces(filter, paging.limit, cursor)?)
    })
}

fn search(
    call: &Call,
    (paging, Query(wanted)): (Paging, Query<Search>),
) -> Result<Json<Page<Found>>> {
    walk(&paging, |cursor| {
        Ok(call.ledger()?.search(&wanted.text, cursor)?)
    })
}

/// The cursor is a workspace's id, in a form that a query's trimming cannot change.
fn walk<T>(
    paging: &Paging,
    read: impl FnOnce(Option<String>) -> Result<Page<T>>,
) -> Result<Json<Page<T>>> {
    let decode = |cursor| String::from_utf8(hex::decode(cursor).ok()?).ok();
    let cursor = paging
        .cursor::<String>()?
        .map(|cursor| decode(cursor).ok_or_else(Paging::unknown_cursor));
    let mut page = read(cursor.transpose()?)?;
    page.next_cursor = page.next_cursor.map(hex::encode);
    Ok(Json(page))
}
