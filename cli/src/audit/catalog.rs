//! The database's relations and functions, what each uses, and who holds rights on them.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::Result;
use postgres::{Row, Transaction};

/// A relation's oid, or a function's negated oid.
pub type Id = i64;

pub struct Object {
    pub schema: String,
    pub name: String,
    pub label: String,
    pub owner: String,
    pub runs_as_owner: bool,
    pub search_path: Option<String>,
    pub is_trigger: bool,
    /// What it uses cannot be read from its definition, as with dynamic SQL.
    pub is_opaque: bool,
    /// A ledger function that applications are meant to call from their own code.
    pub is_for_applications: bool,
    pub links: Vec<(Id, Link)>,
}

/// How one object comes to use another, which decides whose rights count.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    AsCaller,
    AsOwner,
    Trigger,
    Inherited,
    /// A body holds its name with its schema.
    Named,
    /// A body holds its name alone, so the search path decides.
    NamedBare,
}

#[derive(Clone, Copy)]
pub struct Right {
    /// Whether the role may also use the object's schema.
    pub can_name: bool,
    pub can_write: bool,
}

pub type Rights = Rc<BTreeMap<Id, Right>>;

pub fn load_objects(database: &mut Transaction) -> Result<BTreeMap<Id, Object>> {
    let rows = database.query(include_str!("../../sql/objects.sql"), &[])?;
    let mut by_name: HashMap<String, Vec<(Id, Link)>> = HashMap::new();
    for row in &rows {
        let (schema, name) = (
            row.get::<_, &str>("schema").to_lowercase(),
            row.get::<_, &str>("name").to_lowercase(),
        );
        by_name
            .entry(format!("{schema}.{name}"))
            .or_default()
            .push((row.get("id"), Link::Named));
        by_name
            .entry(name)
            .or_default()
            .push((row.get("id"), Link::NamedBare));
    }
    let mut objects: BTreeMap<Id, Object> = rows
        .iter()
        .map(|row| (row.get("id"), read_object(row, &by_name)))
        .collect();
    for row in database.query(include_str!("../../sql/links.sql"), &[])? {
        let link = match row.get("rights") {
            "owner" => Link::AsOwner,
            "trigger" => Link::Trigger,
            "inherited" => Link::Inherited,
            _ => Link::AsCaller,
        };
        objects
            .entry(row.get("source"))
            .and_modify(|source| source.links.push((row.get("target"), link)));
    }
    Ok(objects)
}

pub fn load_rights(database: &mut Transaction, role: &str) -> Result<Rights> {
    let rows = database.query(include_str!("../../sql/rights.sql"), &[&role])?;
    let right = |row: &Row| {
        (
            row.get("id"),
            Right {
                can_name: row.get("can_name"),
                can_write: row.get("can_write"),
            },
        )
    };
    Ok(Rc::new(rows.iter().map(right).collect()))
}

fn read_object(row: &Row, by_name: &HashMap<String, Vec<(Id, Link)>>) -> Object {
    let mut links = Vec::new();
    let words: Vec<&str> = row.get("words");
    let mut search_path: Option<String> = row.get("search_path");
    if words.contains(&"search_path") {
        // A body that sets the path may put any schema that it mentions there.
        search_path = Some(format!(
            "{},{}",
            search_path.unwrap_or_default(),
            words.join(",")
        ));
    }
    for word in words {
        // In `a.b.c`, either pair can be a schema and an object.
        let parts: Vec<_> = word.split('.').collect();
        let names = parts
            .windows(2)
            .map(|pair| pair.join("."))
            .chain([word.to_owned()]);
        links.extend(names.filter_map(|name| by_name.get(&name)).flatten());
    }
    Object {
        schema: row.get("schema"),
        name: row.get("name"),
        label: row.get("label"),
        owner: row.get("owner"),
        runs_as_owner: row.get("runs_as_owner"),
        search_path,
        is_trigger: row.get("is_trigger"),
        is_opaque: row.get("is_opaque"),
        is_for_applications: row.get("is_for_applications"),
        links,
    }
}
