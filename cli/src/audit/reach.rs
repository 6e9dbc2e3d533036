//! What the API roles can reach in the private schemas, directly or through other objects.
//!
//! A walk starts at each object that a role may use and follows views, rules, triggers and function
//! bodies, changing to the owner's rights where Postgres would. It errs towards finding a way.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use anyhow::Result;
use postgres::Transaction;

use super::catalog::{self, Id, Link, Object, Rights};
use super::report::{Level, Report};
use super::{LEDGER_SCHEMAS, is_private, schema_list};

const CHECK: &str = "reach";
/// These judge the caller by the request's claims, which is sound only for a role that a verified token gives.
const ADMIN_FUNCTIONS: [&str; 4] = [
    "list_webhook_subscriptions",
    "configure_webhook_subscription",
    "list_webhook_deliveries",
    "retry_webhook_delivery",
];

#[derive(Clone)]
struct Step<'a> {
    id: Id,
    /// The role that statements run as here.
    user: &'a str,
    search_path: Option<&'a str>,
    can_write: bool,
    trail: Vec<&'a Object>,
    /// The object whose unreadable SQL this way goes through.
    guess: Option<&'a Object>,
}

struct Walker<'a, 'db> {
    database: &'a mut Transaction<'db>,
    objects: &'a BTreeMap<Id, Object>,
    rights: HashMap<&'a str, Rights>,
    exposed: &'a [String],
    reviewed: &'a [String],
}

pub fn check(
    database: &mut Transaction,
    roles: &[String],
    exposed: &[String],
    reviewed: &[String],
    report: &mut Report,
) -> Result<()> {
    let objects = catalog::load_objects(database)?;
    let mut walker = Walker {
        database,
        objects: &objects,
        rights: HashMap::new(),
        exposed,
        reviewed,
    };
    let mut findings: BTreeMap<(Level, String), Vec<&str>> = BTreeMap::new();
    let everyone: Vec<&str> = roles.iter().map(String::as_str).chain(["public"]).collect();
    for role in &everyone {
        for finding in walker.walk_as(role)? {
            let holders = findings.entry(finding).or_default();
            if !holders.contains(role) {
                holders.push(role);
            }
        }
    }
    if !findings.keys().any(|(level, _)| *level == Level::Fail) {
        report.add(
            Level::Ok,
            CHECK,
            format!("nothing private is open to {}", spell(&everyone)),
        );
    }
    for ((level, text), holders) in findings {
        report.add(level, CHECK, format!("{} {text}", spell(&holders)));
    }
    Ok(())
}

impl<'a> Walker<'a, '_> {
    fn walk_as(&mut self, role: &'a str) -> Result<Vec<(Level, String)>> {
        let mut findings = Vec::new();
        for (id, right) in self.rights_of(role)?.iter() {
            let Some(object) = self.objects.get(id) else {
                continue;
            };
            if LEDGER_SCHEMAS.contains(&&*object.schema) || (right.can_name && !object.is_trigger) {
                let start = Step {
                    id: *id,
                    user: role,
                    search_path: None,
                    can_write: right.can_write,
                    trail: vec![object],
                    guess: None,
                };
                self.walk_from(start, &mut findings)?;
            }
        }
        Ok(findings)
    }

    /// Stops at the first leak, which is enough to condemn the starting object.
    fn walk_from(&mut self, start: Step<'a>, findings: &mut Vec<(Level, String)>) -> Result<()> {
        let role = start.user;
        let mut visited = HashSet::new();
        let mut queue = VecDeque::from([start]);
        while let Some(step) = queue.pop_front() {
            if !is_private(&self.objects[&step.id].schema) {
                let onward = self.steps_after(step, role)?.into_iter();
                queue.extend(onward.filter(|next| {
                    visited.insert((next.id, next.user, next.search_path, next.can_write))
                }));
            } else if let Some((level, text)) = self.judge(&step, role) {
                findings.push((level, text));
                if level == Level::Fail {
                    break;
                }
            }
        }
        Ok(())
    }

    fn steps_after(&mut self, step: Step<'a>, role: &str) -> Result<Vec<Step<'a>>> {
        let objects = self.objects;
        let object = &objects[&step.id];
        let user = if object.runs_as_owner {
            &object.owner
        } else {
            step.user
        };
        let search_path = object.search_path.as_deref().or(step.search_path);
        let callers_rights = self.rights_of(user)?;
        let mut onward = Vec::new();
        let mut go_to = |id: Id, can_write, guess: Option<&'a Object>| {
            let trail = step.trail.iter().copied().chain([&objects[&id]]).collect();
            onward.push(Step {
                id,
                user,
                search_path,
                can_write,
                trail,
                guess: step.guess.or(guess),
            });
        };
        for &(id, link) in &object.links {
            let Some(target) = objects.get(&id) else {
                continue;
            };
            let held = callers_rights.get(&id);
            let is_on_path =
                || search_path.is_some_and(|path| schema_list(path).contains(&target.schema));
            let can_write = match link {
                Link::AsCaller => held.map(|right| right.can_write),
                Link::AsOwner => self
                    .rights_of(&object.owner)?
                    .get(&id)
                    .map(|right| right.can_write && step.can_write),
                Link::Trigger => step.can_write.then_some(false),
                Link::Inherited => Some(step.can_write),
                Link::NamedBare if is_private(&target.schema) && !is_on_path() => None,
                Link::Named | Link::NamedBare => held
                    .filter(|right| right.can_name && !target.is_trigger)
                    .map(|right| right.can_write),
            };
            if let Some(can_write) = can_write {
                go_to(id, can_write, None);
            }
        }
        if object.is_opaque && !self.is_reviewed(object) {
            // With the API role's own rights, all but `net` has a walk of its own.
            let is_new =
                |target: &Object| !target.is_trigger && (user != role || target.schema == "net");
            for (id, right) in callers_rights
                .iter()
                .filter(|(id, right)| right.can_name && objects.get(id).is_some_and(is_new))
            {
                go_to(*id, right.can_write, Some(object));
            }
        }
        Ok(onward)
    }

    fn judge(&self, step: &Step, role: &str) -> Option<(Level, String)> {
        let (start, target) = (step.trail[0], &self.objects[&step.id]);
        let is_direct = step.trail.len() == 1;
        let way = step
            .trail
            .iter()
            .map(|object| &*object.label)
            .collect::<Vec<_>>()
            .join(" -> ");
        if target.schema == "net" {
            if is_direct {
                return Some((Level::Note, "can use the schema net, as pg_net arranges; that is harmless while it is not exposed".into()));
            }
            // Only its tables hold the worker key, and only an exposed object gives a way in that the roles lack.
            if step.id < 0 || !self.exposed.contains(&start.schema) {
                return None;
            }
        }
        if is_direct {
            return Some((Level::Fail, format!("can use {way}: revoke that")));
        }
        if target.is_for_applications {
            return step.guess.is_none().then(|| {
                (
                    Level::Note,
                    format!("can publish or state authority through your own code: {way}"),
                )
            });
        }
        if role == "authenticated"
            && target.schema == "hookspin"
            && ADMIN_FUNCTIONS.contains(&&*target.name)
        {
            return None;
        }
        Some(match step.guess {
            None => (
                Level::Fail,
                format!("can reach {way}: revoke access to {}", start.label),
            ),
            Some(opaque) => (
                Level::Fail,
                format!(
                    "can use {}, and the audit cannot tell what {} does with its rights on {}: revoke that, or read it and pass --reviewed {}.{}",
                    start.label, opaque.label, target.schema, opaque.schema, opaque.name
                ),
            ),
        })
    }

    fn is_reviewed(&self, object: &Object) -> bool {
        self.reviewed
            .contains(&format!("{}.{}", object.schema, object.name))
    }

    fn rights_of(&mut self, role: &'a str) -> Result<Rights> {
        if !self.rights.contains_key(role) {
            self.rights
                .insert(role, catalog::load_rights(self.database, role)?);
        }
        Ok(self.rights[role].clone())
    }
}

fn spell(roles: &[&str]) -> String {
    roles
        .iter()
        .map(|role| if *role == "public" { "PUBLIC" } else { role })
        .collect::<Vec<_>>()
        .join(", ")
}
