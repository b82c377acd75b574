//! Values as YAML text.

use serde_json::Value;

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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::super::parse;
    use super::inline;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_is_read_back_as_it_was_written(text in "(?s).{0,12}|[ -~]{0,6}|[-+.0-9exo<]{1,4}") {
            let value = json!({ text.clone(): [text] });
            prop_assert_eq!(parse(&inline(&value)).unwrap().to_value(), value);
        }
    }
}
