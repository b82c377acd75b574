//! What a drill can expect of a reply.

use serde_json::Value;

use super::{JsonPath, pattern};
use crate::schema::Validator;

pub const TYPE_NAMES: [&str; 7] =
    ["string", "number", "integer", "boolean", "array", "object", "null"];
pub const CONTENT_TYPES: [&str; 5] = ["text", "image", "audio", "resource", "resource_link"];

#[derive(Clone, Debug)]
pub struct Expectation {
    pub test: Test,
    pub operand: Value,
    /// The JSONPath of a [`Test::Json`].
    pub path: Option<String>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    IsError,
    TextEquals,
    TextContains,
    TextExcludes,
    TextMatches,
    Json(Matcher),
    LatencyAtMost,
    TokensAtMost,
    MimeType,
    ContentTypes,
    HttpStatus,
    AnyError,
    ErrorCode,
    ErrorMessageContains,
    Contains(Items),
    Excludes(Items),
    Count(Items, Bound),
    /// Its operand has `ignore` and, once the runner has added them, `stored` and `volatile`.
    Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matcher {
    Equals,
    NotEquals,
    Contains,
    Matches,
    Exists,
    Type,
    Length,
    AtLeast,
    AtMost,
    Schema,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Items {
    Listed,
    Notifications,
    Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Exactly,
    AtLeast,
    AtMost,
}

/// The kind of value that a test takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Any,
    /// Anything that not every value contains.
    Part,
    Flag,
    Text,
    /// One string or several, none of them empty.
    Texts,
    ContentTypes,
    Pattern,
    Count,
    Integer,
    Number,
    Status,
    TypeName,
    Schema,
    Snapshot,
}

impl Test {
    pub fn operand(self) -> Operand {
        match self {
            Self::IsError | Self::Json(Matcher::Exists) => Operand::Flag,
            Self::TextEquals | Self::MimeType => Operand::Text,
            Self::TextContains
            | Self::TextExcludes
            | Self::ErrorMessageContains
            | Self::Contains(_)
            | Self::Excludes(_) => Operand::Texts,
            Self::ContentTypes => Operand::ContentTypes,
            Self::TextMatches | Self::Json(Matcher::Matches) => Operand::Pattern,
            Self::TokensAtMost | Self::Count(..) | Self::Json(Matcher::Length) => Operand::Count,
            Self::ErrorCode => Operand::Integer,
            Self::HttpStatus => Operand::Status,
            Self::LatencyAtMost | Self::Json(Matcher::AtLeast | Matcher::AtMost) => Operand::Number,
            Self::Json(Matcher::Type) => Operand::TypeName,
            Self::Json(Matcher::Schema) => Operand::Schema,
            Self::Json(Matcher::Contains) => Operand::Part,
            Self::Json(Matcher::Equals | Matcher::NotEquals) | Self::AnyError => Operand::Any,
            Self::Snapshot => Operand::Snapshot,
        }
    }
}

/// The strings of a text operand. A variable that holds a number counts as its digits.
pub fn texts(operand: &Value) -> Vec<String> {
    let items = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
    items.iter().cloned().map(crate::variables::as_text).collect()
}

impl Operand {
    /// Whether a number or boolean stands for the text that was typed.
    pub fn is_textual(self) -> bool {
        matches!(self, Self::Text | Self::Texts | Self::Pattern | Self::TypeName)
    }

    pub fn is_scalar(self) -> bool {
        !matches!(
            self,
            Self::Any
                | Self::Part
                | Self::Texts
                | Self::ContentTypes
                | Self::Schema
                | Self::Snapshot
        )
    }

    /// Why `value` will not do, as the end of a sentence that starts with the key.
    pub fn fault(self, value: &Value) -> Option<String> {
        let is_scalar =
            |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
        let is_empty = |value: &Value| {
            value == ""
                || value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(|map| map.is_empty())
        };
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let all_of =
            |names: &[&str]| items.iter().all(|item| names.iter().any(|name| item == name));
        let wanted = match self {
            Self::Part | Self::Texts | Self::Pattern | Self::Schema if is_empty(value) => {
                return Some("is empty, so it checks nothing".into());
            }
            Self::Texts if items.iter().any(|item| item == "") => {
                return Some("holds an empty string, which checks nothing".into());
            }
            Self::Flag if !value.is_boolean() => "true or false".into(),
            Self::Text | Self::Pattern if !is_scalar(value) => "a string".into(),
            Self::Texts if !items.iter().all(is_scalar) => "a string or a list of strings".into(),
            Self::ContentTypes if !all_of(&CONTENT_TYPES) => {
                format!("a list of {}", CONTENT_TYPES.join(", "))
            }
            Self::TypeName if value.is_array() || !all_of(&TYPE_NAMES) => {
                format!("one of {}", TYPE_NAMES.join(", "))
            }
            Self::Count if !value.is_u64() => "a whole number of at least 0".into(),
            Self::Integer if !value.is_i64() => "a whole number".into(),
            Self::Status if !value.as_u64().is_some_and(|status| (100..600).contains(&status)) => {
                "an HTTP status".into()
            }
            Self::Number if !value.is_number() => "a number".into(),
            Self::Schema if !value.is_object() => "a JSON Schema object".into(),
            Self::Schema => {
                return Validator::new(value)
                    .err()
                    .map(|error| format!("is not a valid JSON Schema: {error}"));
            }
            Self::Pattern => return pattern::compile(&texts(value).concat()).err(),
            Self::Snapshot => {
                return texts(&value["ignore"]).iter().find_map(|path| JsonPath::parse(path).err());
            }
            _ => return None,
        };
        Some(format!("must be {wanted}"))
    }
}
