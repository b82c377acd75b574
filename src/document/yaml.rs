//! YAML 1.2 to the spanned tree, and values back to YAML.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{
    Budget, Location, NonFiniteFloatPolicy, Options, Spanned, UserMessageFormatter,
};

use super::{Data, Entry, Node, SyntaxError};
use crate::source::Span;

const MAX_DEPTH: usize = 64;
/// Room for a shared block in every drill of a large file, yet a bomb is refused at once.
const ALIASED_NODES_PER_BYTE: usize = 4;
const ALIASED_NODES_IN_ANY_FILE: usize = 20_000;

pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    let parsed = serde_saphyr::from_str_with_options::<Option<Node>>(text, options(text.len()));
    let root = parsed.map_err(|error| SyntaxError {
        offset: error.location().map_or(0, |at| offset_of(at, text)),
        message: describe(&error),
    })?;
    Ok(root.unwrap_or(Node { span: 0..0, data: Data::Null }))
}

fn options(length: usize) -> Options {
    let mut budget = Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.enforce_alias_anchor_ratio = false;
    // The size of the file and the limit on aliased nodes already bound these.
    budget.max_events = usize::MAX;
    budget.max_nodes = usize::MAX;
    budget.max_aliases = usize::MAX;
    budget.max_merge_keys = usize::MAX;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events =
        ALIASED_NODES_IN_ANY_FILE + length * ALIASED_NODES_PER_BYTE;
    options.strict_booleans = true;
    options.lowercase_radix_prefixes_only = true;
    options.allow_numeric_underscores = false;
    options.non_finite_float_policy = NonFiniteFloatPolicy::PassThrough;
    options.with_snippet = false;
    options
}

fn offset_of(location: Location, text: &str) -> usize {
    let span = location.span();
    let by_characters = || text.char_indices().nth(span.offset() as usize).map(|(at, _)| at);
    let offset = span.byte_offset().map(|at| at as usize).or_else(by_characters);
    offset.unwrap_or(text.len())
}

fn describe(error: &serde_saphyr::Error) -> String {
    if let Some(BudgetBreach::Depth { .. }) = error.budget_breach() {
        return format!("nested deeper than the limit of {MAX_DEPTH} levels");
    }
    let message = error.without_snippet().render_with_formatter(&UserMessageFormatter);
    // The position is shown separately.
    message.split(" at line ").next().unwrap_or_default().to_owned()
}

fn span_of<T>(spanned: &Spanned<T>) -> Span {
    let span = spanned.defined.span();
    let start = span.byte_offset().unwrap_or(0) as usize;
    start..start + span.byte_len().unwrap_or(0) as usize
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Data>::deserialize(deserializer)?;
        Ok(Node { span: span_of(&spanned), data: spanned.value })
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DataVisitor)
    }
}

struct DataVisitor;

impl<'de> Visitor<'de> for DataVisitor {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_none<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Data, E> {
        Ok(Data::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Data, E> {
        Ok(Data::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Data, E> {
        Ok(Data::Number(number.into()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Data, E> {
        // `1e3` and `5.0` travel as integers, as they do from JavaScript.
        if number.fract() == 0.0 && number.abs() < 2f64.powi(53) {
            return self.visit_i64(number as i64);
        }
        let finite = Number::from_f64(number).map(Data::Number);
        finite.ok_or_else(|| E::custom("JSON has no infinity or NaN; quote it if it is text"))
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(Data::String(text.to_owned()))
    }

    fn visit_string<E>(self, text: String) -> Result<Data, E> {
        Ok(Data::String(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Data, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Data::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut entries = Vec::with_capacity(2);
        while let Some(key) = map.next_key::<Spanned<String>>()? {
            let key_span = span_of(&key);
            entries.push(Entry { key: key.value, key_span, value: map.next_value()? });
        }
        Ok(Data::Map(entries))
    }
}

/// `value` on one line, such that parsing it gives `value` again, in block or flow context.
pub fn inline(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(text) => inline_text(text),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(inline).collect())),
        Value::Object(map) if !map.is_empty() => {
            let pair =
                |(key, value): (&String, _)| format!("{}: {}", inline_text(key), inline(value));
            format!("{{ {} }}", joined(map.iter().map(pair).collect()))
        }
        other => other.to_string(),
    }
}

pub fn inline_text(text: &str) -> String {
    let is_keyword =
        ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "inf", "nan", "infinity"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word));
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "_/$".contains(c))
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " _-./$".contains(c));
    if is_plain && !is_keyword {
        text.to_owned()
    } else {
        // A JSON string is a YAML string.
        crate::secrets::inert_json(&Value::from(text).to_string())
    }
}
