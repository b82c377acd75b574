//! Arguments that are safe to send unasked.

use serde_json::Value;

use crate::mcp::Tool;
use crate::schema::sample_arguments;

const WRITING: [&str; 11] = [
    "out",
    "output",
    "save",
    "write",
    "dest",
    "destination",
    "export",
    "download",
    "dump",
    "log",
    "target",
];
const FILES: [&str; 8] =
    ["file", "filename", "filepath", "path", "dir", "directory", "folder", "to"];

/// Whether an argument, going by its name and description, says where to write a file.
///
/// Even tools marked read-only have these, such as a screenshot's `filename`.
pub fn names_file_to_write(name: &str, schema: &Value) -> bool {
    let name = crate::secrets::detect::words(name);
    let description =
        crate::secrets::detect::words(schema["description"].as_str().unwrap_or_default());
    let has =
        |words: &[String], any: &[&str]| words.iter().any(|word| any.contains(&word.as_str()));
    let is_about_writing = |word: &String| {
        ["sav", "writ", "overwrit", "output", "export", "dump"]
            .iter()
            .any(|stem| word.starts_with(stem))
    };
    let is_file = has(&name, &FILES) || has(&description, &FILES[..7]);
    let is_glued = matches!(&name[..], [word] if WRITING.iter().any(|start| word.strip_prefix(start).is_some_and(|rest| FILES.contains(&rest))));
    is_glued || (is_file && (has(&name, &WRITING) || description.iter().any(is_about_writing)))
}

/// The required arguments of `tool`, or the name of a required one that says where to write a file.
pub fn safe_arguments(tool: Tool) -> Result<Value, String> {
    let schema = tool.input_schema();
    let arguments = sample_arguments(schema);
    match writing_argument(schema, schema, &arguments) {
        Some(name) => Err(name),
        None => Ok(arguments),
    }
}

fn writing_argument(root: &Value, schema: &Value, arguments: &Value) -> Option<String> {
    let schema = crate::schema::follow(root, schema);
    arguments.as_object()?.iter().find_map(|(name, value)| {
        let property = &schema["properties"][name];
        let writes = value.is_string() && names_file_to_write(name, property);
        writes.then(|| name.clone()).or_else(|| writing_argument(root, property, value))
    })
}
