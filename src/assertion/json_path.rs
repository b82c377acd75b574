//! RFC 9535 paths, and the looser ones of the npm tool: `a.b`, `$.a-b`.

use std::borrow::Cow;

use serde_json::Value;

pub struct JsonPath {
    query: serde_json_path::JsonPath,
    /// Whether it can select at most one node.
    is_singular: bool,
}

impl JsonPath {
    /// The error is the end of a sentence that starts with the key.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let rooted = match text.as_bytes().first() {
            None => return Err("is empty; `$` is the whole value".into()),
            Some(b'$') => text.to_owned(),
            Some(b'[' | b'.') => format!("${text}"),
            Some(_) => format!("$.{text}"),
        };
        // The parser recurses on brackets and backtracks on parentheses.
        if text.len() > 1000 || text.matches(['(', '?']).count() > 12 {
            return Err(
                "is longer or has more filters than a JSONPath may (1000 bytes, 12 filters)".into(),
            );
        }
        let (strict, is_singular) = bracketed(&rooted);
        let query = serde_json_path::JsonPath::parse(&strict)
            .map_err(|error| format!("is not a valid JSONPath: {}", error.message()))?;
        Ok(Self { query, is_singular })
    }

    /// The node, or the list of nodes if the path can select many.
    pub fn select<'a>(&self, root: &'a Value) -> Option<Cow<'a, Value>> {
        let nodes = self.query.query(root);
        if self.is_singular {
            nodes.first().map(Cow::Borrowed)
        } else {
            Some(Cow::Owned(nodes.into_iter().cloned().collect()))
        }
    }

    pub fn finds_any(&self, root: &Value) -> bool {
        !self.query.query(root).is_empty()
    }

    /// The JSON Pointers of the selected nodes.
    pub fn pointers(&self, root: &Value) -> Vec<String> {
        self.query
            .query_located(root)
            .locations()
            .map(|location| location.to_json_pointer())
            .collect()
    }
}

/// `path` with each dotted name in brackets, and whether it is singular.
fn bracketed(path: &str) -> (String, bool) {
    let (mut strict, mut is_singular) = (String::new(), true);
    let (mut depth, mut quote, mut escaped) = (0_usize, None, false);
    let mut letters = path.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            _ if escaped => escaped = false,
            '\\' if quote.is_some() => escaped = true,
            _ if quote.is_some() => quote = quote.filter(|open| *open != letter),
            '\'' | '"' => quote = Some(letter),
            '[' => depth += 1,
            ']' => depth = depth.saturating_sub(1),
            '*' | '?' | ':' | ',' => is_singular = false,
            '.' if depth == 0 => {
                let descends = letters.next_if_eq(&'.').is_some();
                let name: String =
                    std::iter::from_fn(|| letters.next_if(|next| !".[]".contains(*next))).collect();
                is_singular &= !descends && name != "*";
                strict.push_str(if descends { ".." } else { "" });
                match name.as_str() {
                    "" if descends => {}
                    "" => strict.push('.'),
                    "*" => strict.push_str("[*]"),
                    _ => strict.push_str(&format!("[{}]", Value::from(name))),
                }
                continue;
            }
            _ => {}
        }
        strict.push(letter);
    }
    (strict, is_singular)
}
