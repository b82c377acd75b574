//! Changes inside objects and lists.

use std::collections::HashMap;

use serde_json::Value;

use super::Comparison;
use super::delta::{Delta, Effect, Key, Pair, Probe, Sides};
use crate::contract::renames::{self, Candidate};
use crate::schema::{Kind, Shape, Union, follow};

impl<'a> Comparison<'a> {
    pub(super) fn objects(&mut self, pair: &Pair<'a>) -> Vec<Delta<'a>> {
        let properties = pair.map(|shape| declared(shape));
        let required = properties.map(|list| list.iter().copied().collect::<HashMap<_, _>>());
        let only_in = |list: &[(&'a str, bool)], other: &HashMap<&str, bool>| -> Vec<&'a str> {
            list.iter().map(|(name, _)| *name).filter(|name| !other.contains_key(name)).collect()
        };
        let removed = only_in(&properties.old, &required.new);
        let added = only_in(&properties.new, &required.old);
        let absence = |effect, says: &str, name| Delta {
            absent: Some(name),
            ..Delta::new(effect, says).probing(pair, Probe::Sizes(Kind::Object, [0, 0]))
        };
        let mut deltas = removals(pair, &removed, &added);
        for &(name, is_required) in &properties.new {
            let was_required = required.old.get(name).copied();
            deltas.extend(match (was_required, is_required) {
                (None, true) => vec![
                    absence(Effect::Narrower, "is new and required", name),
                    absence(Effect::PropertyAdded, "is new and required", name),
                ],
                (None, false) => vec![absence(Effect::PropertyAdded, "is new and optional", name)],
                (Some(false), true) => vec![absence(Effect::Narrower, "is now required", name)],
                (Some(true), false) => vec![absence(Effect::Wider, "is now optional", name)],
                _ => Vec::new(),
            });
            if was_required.is_some() {
                let inner = self.schemas(&pair.map(|shape| shape.property(name)));
                deltas.extend(inner.into_iter().map(|it| it.under(Key::Property(name), pair)));
            }
        }
        deltas.extend(self.other_properties(pair, properties.old.is_empty()));
        deltas
    }

    /// Undeclared properties matter only where a schema for them makes the object a map.
    fn other_properties(&mut self, pair: &Pair<'a>, declared_none: bool) -> Vec<Delta<'a>> {
        let others = pair.map(|shape| shape.other_properties());
        let closed = others.map(|schemas| schemas.iter().any(|schema| **schema == false));
        let was_map = others.old.iter().any(|it| it.as_object().is_some_and(|it| !it.is_empty()));
        // Below the top, an object that declares nothing is there to take anything.
        let was_free = declared_none && self.depth > 1;
        match (closed.old, closed.new) {
            (true, true) => Vec::new(),
            (true, false) => vec![Delta::new(Effect::Harmless, "now allows undeclared properties")],
            (false, true) => {
                let effect = match (was_map, was_free) {
                    (true, _) => Effect::PropertyRemoved,
                    (false, true) => Effect::Unknown,
                    (false, false) => Effect::Harmless,
                };
                vec![Delta::new(effect, "no longer allows undeclared properties")]
            }
            (false, false) => {
                let mut inner = self.schemas(&others);
                for delta in inner.iter_mut().filter(|it| !was_map && it.effect.changes_what_fits())
                {
                    let is_lost = was_free && delta.effect.may_lose_values();
                    delta.effect = if is_lost { Effect::Unknown } else { Effect::Harmless };
                }
                inner.into_iter().map(|delta| delta.under(Key::OtherProperties, pair)).collect()
            }
        }
    }

    pub(super) fn lists(&mut self, pair: &Pair<'a>) -> Vec<Delta<'a>> {
        let tuple = pair.old.tuple_length().max(pair.new.tuple_length());
        let most = pair.map(|shape| shape.size(Kind::Array).most.unwrap_or(usize::MAX));
        let mut deltas = Vec::new();
        for index in 0..(tuple + 1).min(most.old).min(most.new) {
            let key = if index < tuple { Key::TupleItem(index) } else { Key::Items(index) };
            let inner = self.schemas(&pair.map(|shape| shape.item(index)));
            deltas.extend(inner.into_iter().map(|delta| delta.under(key, pair)));
        }
        deltas
    }
}

/// A property whose schema is `false` is forbidden rather than declared, unless it is required.
fn declared<'a>(shape: &Shape<'a>) -> Vec<(&'a str, bool)> {
    let mut properties = shape.properties();
    let is_forbidden = |name: &str| shape.all("properties").any(|all| all[name] == false);
    properties.retain(|(name, is_required)| *is_required || !is_forbidden(name));
    properties
}

fn removals<'a>(pair: &Pair<'a>, removed: &[&'a str], added: &[&'a str]) -> Vec<Delta<'a>> {
    if removed.is_empty() {
        return Vec::new();
    }
    let candidates = |shape: &Shape<'a>, names: &[&'a str]| -> Vec<Candidate<'a>> {
        let candidate = |&name: &&'a str| {
            let schema = shape.property(name).first().map(|first| follow(shape.root, first));
            Candidate { name, body: schema.unwrap_or(&Value::Null) }
        };
        names.iter().map(candidate).collect()
    };
    let renamed = renames::find(&candidates(&pair.old, removed), &candidates(&pair.new, added));
    let removal = |&name: &&'a str| {
        let says = renames::removal(renamed.get(name).copied());
        let old = Union::of(pair.old.root, &pair.old.property(name)).shapes;
        let delta = Delta {
            shapes: Sides { old, new: Vec::new() },
            probe: Probe::Samples(Kind::ALL.to_vec()),
            ..Delta::new(Effect::PropertyRemoved, says)
        };
        delta.under(Key::Property(name), pair)
    };
    removed.iter().map(removal).collect()
}
