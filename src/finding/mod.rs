//! Something wrong at a place: what lint reports, and why a file does not load.

mod excerpt;

use serde::{Deserialize, Serialize};

use crate::source::{Place, Source, Span};
pub use excerpt::Excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    /// The file, server or tool that this is about.
    #[serde(rename = "where")]
    pub subject: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(flatten)]
    pub place: Option<Place>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Place>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fixable: bool,
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

/// Mistakes in the user's input that stop a command before it starts anything.
#[derive(Debug, Default, thiserror::Error)]
#[error("{}", crate::wording::count(.0.len(), "problem"))]
pub struct Problems(pub Vec<Finding>);

impl Finding {
    pub fn new(rule: &str, severity: Severity, subject: &str, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            severity,
            subject: subject.to_owned(),
            message: message.into(),
            hint: None,
            place: None,
            related: Vec::new(),
            clients: Vec::new(),
            fixable: false,
            excerpt: None,
        }
    }

    pub fn at(mut self, source: &Source, span: &Span) -> Self {
        self.place = Some(source.place(span.start));
        self.excerpt = Some(Excerpt::of(source, span));
        self
    }
}
