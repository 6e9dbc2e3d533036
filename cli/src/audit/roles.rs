//! Which roles the database's API gives to requests from the internet, whatever they are called.

use anyhow::Result;
use postgres::Transaction;

use super::report::{Level, Report};
use super::schema_list;
use crate::env;

const CHECK: &str = "roles";
const STATED: &str = "HOOKSPIN_API_ROLES";

#[derive(Default)]
pub struct ApiRoles {
    pub roles: Vec<String>,
    /// Those that the API connects as.
    pub logins: Vec<String>,
}

pub fn check(database: &mut Transaction, report: &mut Report) -> Result<ApiRoles> {
    let lists = [STATED, "PGRST_DB_ANON_ROLE"]
        .into_iter()
        .filter_map(env::optional);
    let stated: Vec<String> = lists.flat_map(|list| schema_list(&list)).collect();
    let may_guess = env::optional(STATED).is_none();
    let mut found = ApiRoles::default();
    for row in database.query(
        include_str!("../../sql/api_roles.sql"),
        &[&stated, &may_guess],
    )? {
        let role: String = row.get("name");
        if !row.get::<_, bool>("is_api_role") {
            if may_guess && !row.get::<_, bool>("has_api_roles") {
                report.add(Level::Fail, CHECK, format!("an API connects as {role}, and the audit cannot tell which roles it gives to requests: name them in {STATED}"));
            }
            found.logins.push(role);
            continue;
        } else if row.get("can_log_in") {
            report.add(Level::Fail, CHECK, format!("{role} can log in, and so could forge a user's claims: alter role {role} nologin, or name the real API roles in {STATED}"));
        } else {
            report.add(Level::Ok, CHECK, format!("{role} cannot log in"));
        }
        found.roles.push(role);
    }
    let is_unknown =
        |role: &&String| !found.roles.contains(role) && !role.eq_ignore_ascii_case("public");
    for role in stated.iter().filter(is_unknown) {
        report.add(
            Level::Fail,
            CHECK,
            format!("the API role {role} does not exist: check {STATED} and PGRST_DB_ANON_ROLE"),
        );
    }
    Ok(found)
}
