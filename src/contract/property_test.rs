//! Seeded pairs of schemas, with the validator as the judge of what `diff` says about them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::Class;
use super::schemas::{Role, changes};
use crate::schema::{self, Generator, Validator};

const PAIRS: u64 = 500;
const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// Sets each of `options` with a chance of one in three.
fn with_some<const N: usize>(
    rng: &mut Rng,
    mut schema: Value,
    options: [(&str, Value); N],
) -> Value {
    for (keyword, value) in options.into_iter().filter(|_| rng.u8(..3) == 0) {
        schema[keyword] = value;
    }
    schema
}

fn object(rng: &mut Rng, depth: u8) -> Value {
    let names: Vec<&str> = NAMES.into_iter().filter(|_| rng.bool()).collect();
    let required: Vec<&str> = names.iter().copied().filter(|_| rng.u8(..3) == 0).collect();
    let properties: Map<_, _> = names.iter().map(|n| (n.to_string(), any(rng, depth))).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    with_some(rng, schema, [("additionalProperties", json!(false))])
}

fn any(rng: &mut Rng, depth: u8) -> Value {
    let (low, high) = (rng.u8(..3), rng.u8(3..7));
    let mut below = |count: usize| (0..count).map(|_| any(rng, depth - 1)).collect::<Vec<_>>();
    let inner = if depth > 0 { below(2) } else { Vec::new() };
    match rng.u8(..if depth == 0 { 8 } else { 17 }) {
        0 | 1 => {
            let pattern = json!(["^[a-z]+$", "^\\d*$", "a"][usize::from(low)]);
            let limits =
                [("minLength", json!(low)), ("maxLength", json!(high)), ("pattern", pattern)];
            with_some(rng, json!({"type": "string"}), limits)
        }
        2 | 3 => {
            let kind = json!({"type": rng.choice(["integer", "number"])});
            let lower = (["minimum", "exclusiveMinimum"][rng.usize(..2)], json!(low));
            with_some(rng, kind, [lower, ("maximum", json!(high)), ("multipleOf", json!(low + 1))])
        }
        4 => {
            json!({"enum": rng.choose_multiple(json!(["a", "b", 1, 2, 0.5, true, null]).as_array().unwrap(), 3)})
        }
        5 => json!({"type": rng.choose_multiple(["string", "boolean", "null", "integer"], 2)}),
        6 => json!({"$ref": rng.choice(["#/$defs/shared", "#/$defs/shared", "#"])}),
        7 => json!({"const": low}),
        8 | 9 => {
            let limits =
                [("minItems", json!(low)), ("maxItems", json!(high)), ("uniqueItems", json!(true))];
            with_some(rng, json!({"type": "array", "items": inner[0]}), limits)
        }
        10 => json!({"type": "array", "prefixItems": [inner[0]], "items": inner[1]}),
        11 | 12 => object(rng, depth - 1),
        13 | 14 => json!({rng.choice(["anyOf", "anyOf", "oneOf", "allOf"]).unwrap(): inner}),
        15 => {
            let variant = |tag: &str, body: &Value| json!({"type": "object", "properties": {"a": {"const": tag}, "b": body}, "required": ["a"]});
            json!({"oneOf": [variant("x", &inner[0]), variant("y", &inner[1])]})
        }
        _ => json!({"type": "integer", "not": {"const": low}}),
    }
}

/// `schema` with one of its subschemas replaced, wrapped, or changed in one keyword.
fn edited(rng: &mut Rng, mut schema: Value) -> Value {
    let mut pointers = Vec::new();
    schema::walk(&schema, |pointer, part| {
        pointers.extend(part.is_object().then(|| pointer.to_owned()))
    });
    let pointer = rng.choice(pointers).unwrap();
    let is_top = pointer.is_empty() || pointer == "/$defs/shared";
    let part = schema.pointer_mut(&pointer).unwrap();
    let keywords = part.as_object().unwrap().keys().filter(|keyword| *keyword != "$defs");
    let keyword = rng.choice(keywords.cloned().collect::<Vec<_>>()).unwrap_or_default();
    match rng.u8(..7) {
        0 if !is_top => *part = any(rng, 1),
        1 if !is_top => {
            *part = json!({rng.choice(["anyOf", "oneOf"]).unwrap(): [any(rng, 1), part]})
        }
        2 if part["properties"].is_object() => {
            part["properties"][NAMES[rng.usize(..4)]] = any(rng, 1)
        }
        3 if part[&keyword].is_array() && !is_top => {
            let list = part[&keyword].as_array_mut().unwrap();
            list.reverse();
            list.truncate(rng.usize(1..4));
        }
        4 if keyword != "type" => drop(part.as_object_mut().unwrap().shift_remove(&keyword)),
        _ => {
            let kin = (0..40).map(|_| any(rng, 1)).find(|other| other["type"] == part["type"]);
            let keywords = kin.iter().flat_map(|kin| kin.as_object().unwrap().clone());
            keywords.filter(|(keyword, _)| keyword != "properties").for_each(|(k, v)| part[k] = v);
        }
    }
    schema
}

/// A value that `from` accepts and `to` refuses.
fn counterexample(from: &Value, to: &Validator, seed: u64) -> Option<Value> {
    let mut generator = Generator::new(from, seed).unwrap();
    let edges = generator.edges().into_iter().filter(|edge| edge.valid).map(|edge| edge.arguments);
    edges.chain((0..25).map_while(|_| generator.valid())).find(|value| !to.accepts(value))
}

#[test]
fn witnesses_are_true_and_compatible_changes_refuse_nothing() {
    let (mut witnesses, mut compatible) = (0, 0);
    for seed in 0..PAIRS {
        let rng = &mut Rng::with_seed(seed);
        let mut old = object(rng, 2);
        old["$defs"] = json!({"shared": object(rng, 1)});
        let new = (0..rng.u8(1..3)).fold(old.clone(), |schema, _| edited(rng, schema));
        let (before, after) = (Validator::new(&old).unwrap(), Validator::new(&new).unwrap());
        let found = changes(&old, &new, Role::Input);
        let case = format!("seed {seed}\nold: {old}\nnew: {new}\n{found:#?}");
        for witness in found.iter().filter_map(|change| change.witness.as_ref()) {
            assert!(before.accepts(witness) && !after.accepts(witness), "{witness}: {case}");
            witnesses += 1;
        }
        if found.iter().all(|change| change.class > Class::Risky) {
            assert_eq!(counterexample(&old, &after, seed), None, "{case}");
            compatible += u64::from(!found.is_empty());
        }
    }
    assert!(witnesses > PAIRS / 5 && compatible > PAIRS / 10, "{witnesses}, {compatible}");
}
