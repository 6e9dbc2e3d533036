//! Which schemas the database's REST and GraphQL APIs serve or search.
//!
//! GraphQL shows whatever is on a request's search path, which PostgREST builds from the same two settings.

use anyhow::{Result, bail};
use postgres::Transaction;

use super::report::{Level, Report};
use super::roles::ApiRoles;
use super::{is_private, schema_list};
use crate::env;

const CHECK: &str = "exposure";
const EXPOSED: (&str, &str) = ("pgrst.db_schemas", "PGRST_DB_SCHEMAS");
const SEARCHED: (&str, &str) = ("pgrst.db_extra_search_path", "PGRST_DB_EXTRA_SEARCH_PATH");

/// Settings in force in this database. A search path counts only for roles that serve the API.
const SETTINGS: &str = "
    select split_part(setting, '=', 1) as name, substr(setting, strpos(setting, '=') + 1) as value,
        coalesce('role ' || rolname, 'the database') as holder
    from pg_db_role_setting left join pg_roles on pg_roles.oid = setrole, unnest(setconfig) as setting
    where setdatabase in (0, (select oid from pg_database where datname = current_database()))
        and (starts_with(setting, 'pgrst.') or setrole = 0 or rolname = 'authenticator' or rolname = any ($1::text[]))";

struct Setting {
    name: String,
    schemas: Vec<String>,
    source: String,
}

/// Returns the exposed schemas, and none if there is no API. `is_asked_live` says that the API itself will show which ones it refuses.
pub fn check(
    database: &mut Transaction,
    api: &ApiRoles,
    is_asked_live: bool,
    report: &mut Report,
) -> Result<Vec<String>> {
    let settings = read_settings(database, &[&*api.roles, &*api.logins].concat())?;
    let named = |name: &'static str| settings.iter().filter(move |setting| setting.name == name);
    if api.roles.is_empty() && !is_asked_live && named(EXPOSED.0).next().is_none() {
        report.add(
            Level::Ok,
            CHECK,
            "no API roles were found: if this database has an API, name its roles in HOOKSPIN_API_ROLES",
        );
        return Ok(Vec::new());
    }
    for setting in named(EXPOSED.0)
        .chain(named(SEARCHED.0))
        .chain(named("search_path"))
    {
        report.settle(CHECK, judge(setting));
    }
    for (name, variable) in [EXPOSED, SEARCHED] {
        if named(name).next().is_none() {
            report.add(Level::Fail, CHECK, format!("the database does not hold {name}: set {variable} to the list that your API uses"));
        }
    }
    if let Some(hook) = named("pgrst.db_pre_config")
        .next()
        .filter(|_| !is_asked_live)
    {
        report.add(
            Level::Fail,
            CHECK,
            format!(
                "{} can change what is exposed: set HOOKSPIN_REST_URL so that the API can be asked",
                hook.source
            ),
        );
    }
    let exposed: Vec<_> = named(EXPOSED.0)
        .flat_map(|setting| setting.schemas.clone())
        .collect();
    Ok(if exposed.is_empty() {
        vec!["public".to_owned()]
    } else {
        exposed
    })
}

fn read_settings(database: &mut Transaction, roles: &[String]) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for row in database.query(SETTINGS, &[&roles])? {
        let name: String = row.get("name");
        let source = format!("{name} of {}", row.get::<_, &str>("holder"));
        settings.push(Setting {
            name,
            schemas: schema_list(row.get("value")),
            source,
        });
    }
    for (name, variable) in [EXPOSED, SEARCHED] {
        let stated = env::optional(variable);
        settings.extend(stated.map(|list| Setting {
            name: name.to_owned(),
            schemas: schema_list(&list),
            source: variable.to_owned(),
        }));
    }
    Ok(settings)
}

fn judge(setting: &Setting) -> Result<String> {
    let private: Vec<_> = setting
        .schemas
        .iter()
        .map(String::as_str)
        .filter(|schema| is_private(schema))
        .collect();
    if !private.is_empty() {
        bail!(
            "{} holds {}: take that out",
            setting.source,
            private.join(", ")
        );
    }
    Ok(format!(
        "{} holds only {}",
        setting.source,
        setting.schemas.join(", ")
    ))
}
