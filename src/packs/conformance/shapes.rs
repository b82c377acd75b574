//! The fields that each revision defines for a handshake and a list, as JSON Schema.

use serde_json::{Map, Value, json};

use crate::mcp::Revision::{V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
use crate::mcp::{Listing, Revision};
use crate::schema::Validator;

/// A name, the revision that brought it, and its schema.
type Field = (&'static str, Revision, Value);

const ALWAYS: Revision = V2024_11_05;

pub fn faults<'a>(shape: &Value, values: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    match Validator::new(shape) {
        Ok(validator) => values.into_iter().flat_map(|value| validator.faults(value)).collect(),
        Err(error) => vec![format!("mcpcanary's own schema is invalid: {error}")],
    }
}

fn of(kind: &str) -> Value {
    json!({ "type": kind })
}

fn list_of(item: Value) -> Value {
    json!({ "type": "array", "items": item })
}

fn map_of(item: Value) -> Value {
    json!({ "type": "object", "additionalProperties": item })
}

/// A field that `revision` does not know may hold anything.
fn record(revision: Revision, required: &[&str], fields: impl IntoIterator<Item = Field>) -> Value {
    let known = fields.into_iter().filter(|(_, since, _)| *since <= revision);
    let properties: Map<_, _> = known.map(|(name, _, shape)| (name.to_owned(), shape)).collect();
    json!({ "type": "object", "required": required, "properties": properties })
}

fn flags(names: &[&'static str]) -> Value {
    record(ALWAYS, &[], names.iter().map(|name| (*name, ALWAYS, of("boolean"))))
}

/// What tools, resources, prompts and the server itself have in common.
fn named(revision: Revision) -> Vec<Field> {
    let icon = [
        ("src", ALWAYS, of("string")),
        ("mimeType", ALWAYS, of("string")),
        ("sizes", ALWAYS, list_of(of("string"))),
        ("theme", ALWAYS, json!({ "enum": ["dark", "light"] })),
    ];
    vec![
        ("name", ALWAYS, of("string")),
        ("title", V2025_06_18, of("string")),
        ("icons", V2025_11_25, list_of(record(revision, &["src"], icon))),
    ]
}

/// The result of `initialize` or `server/discover`, but for what every modern result has.
pub fn greeting(revision: Revision) -> Value {
    let capabilities = [
        ("tools", ALWAYS, flags(&["listChanged"])),
        ("prompts", ALWAYS, flags(&["listChanged"])),
        ("resources", ALWAYS, flags(&["listChanged", "subscribe"])),
        ("logging", ALWAYS, of("object")),
        ("experimental", ALWAYS, map_of(of("object"))),
        ("completions", V2025_03_26, of("object")),
        ("tasks", V2025_11_25, of("object")),
        ("extensions", V2026_07_28, map_of(of("object"))),
    ];
    let mut fields = vec![
        ("capabilities", ALWAYS, record(revision, &[], capabilities)),
        ("instructions", ALWAYS, of("string")),
        ("_meta", ALWAYS, of("object")),
    ];
    if revision.is_modern() {
        fields.push(("supportedVersions", ALWAYS, list_of(of("string"))));
        return record(revision, &["capabilities", "supportedVersions"], fields);
    }
    let identity = named(revision).into_iter().chain([
        ("version", ALWAYS, of("string")),
        ("description", V2025_11_25, of("string")),
        ("websiteUrl", V2025_11_25, of("string")),
    ]);
    fields.push(("serverInfo", ALWAYS, record(revision, &["name", "version"], identity)));
    record(revision, &["capabilities", "protocolVersion", "serverInfo"], fields)
}

pub fn page(revision: Revision, listing: Listing) -> Value {
    let mut fields = named(revision);
    fields.extend([("description", ALWAYS, of("string")), ("_meta", V2025_06_18, of("object"))]);
    fields.extend(match listing {
        Listing::Tools => tool(revision),
        Listing::Resources | Listing::ResourceTemplates => resource(revision, listing),
        Listing::Prompts => {
            let argument = [
                ("name", ALWAYS, of("string")),
                ("title", V2025_06_18, of("string")),
                ("description", ALWAYS, of("string")),
                ("required", ALWAYS, of("boolean")),
            ];
            vec![("arguments", ALWAYS, list_of(record(revision, &["name"], argument)))]
        }
    });
    let mut required = vec!["name", listing.identifier()];
    required.dedup();
    let page = [
        (listing.field(), ALWAYS, list_of(record(revision, &required, fields))),
        ("nextCursor", ALWAYS, of("string")),
        ("_meta", ALWAYS, of("object")),
    ];
    record(revision, &[listing.field()], page)
}

/// That `inputSchema` describes an object is a check of its own.
fn tool(revision: Revision) -> Vec<Field> {
    let mut hints = flags(&["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"]);
    hints["properties"]["title"] = of("string");
    let mut fields = vec![("annotations", V2025_03_26, hints)];
    if revision.is_modern() {
        fields.push(("outputSchema", ALWAYS, of("object")));
        return fields;
    }
    let parts = json!({ "properties": map_of(of("object")), "required": list_of(of("string")) });
    let mut output = json!({ "type": "object", "required": ["type"], "properties": parts });
    output["properties"]["type"] = json!({ "const": "object" });
    let support = ("taskSupport", ALWAYS, json!({ "enum": ["forbidden", "optional", "required"] }));
    fields.extend([
        ("inputSchema", ALWAYS, json!({ "properties": parts })),
        ("outputSchema", V2025_06_18, output),
        ("execution", V2025_11_25, record(revision, &[], [support])),
    ]);
    fields
}

fn resource(revision: Revision, listing: Listing) -> Vec<Field> {
    let annotations = [
        ("audience", ALWAYS, list_of(json!({ "enum": ["user", "assistant"] }))),
        ("priority", ALWAYS, json!({ "type": "number", "minimum": 0, "maximum": 1 })),
        ("lastModified", V2025_06_18, of("string")),
    ];
    let mut fields = vec![
        (listing.identifier(), ALWAYS, of("string")),
        ("mimeType", ALWAYS, of("string")),
        ("annotations", ALWAYS, record(revision, &[], annotations)),
    ];
    fields.extend((listing == Listing::Resources).then(|| ("size", ALWAYS, of("integer"))));
    fields
}
