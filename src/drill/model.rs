//! A drill file once it has loaded. Its strings may still hold variables.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::assertion::Expectation;
use crate::finding::Finding;
use crate::mcp::Revision;
use crate::outcome::Kind;
use crate::session::Capabilities;
use crate::settings::ServerBlock;
use crate::variables::{Environment, ExpandError, Variables};

pub const BUILT_IN_VARIABLES: [&str; 4] = ["dir", "tmp", "port", "secret"];

#[derive(Debug, Default)]
pub struct DrillFile {
    pub path: PathBuf,
    /// The path as reports show it.
    pub name: String,
    /// With their names, if they came from `servers`. Empty if the file names none.
    pub servers: Vec<(Option<String>, ServerBlock)>,
    pub protocols: Protocols,
    pub timeout: Option<Duration>,
    pub fixtures: Option<PathBuf>,
    pub vars: Vec<(String, Value)>,
    pub setup: Vec<Drill>,
    pub drills: Vec<Drill>,
    pub teardown: Vec<Drill>,
    /// The variables that its `vars` and drills use.
    pub uses: HashSet<String>,
    /// What its `answers` need the client to declare.
    pub capabilities: Capabilities,
    /// Environment variables in `vars` that are not set.
    pub unset: Vec<Finding>,
    /// What to report if none of its servers turns out to use HTTP.
    pub needs_http: Option<Finding>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Protocols {
    #[default]
    Negotiated,
    Listed(Vec<Revision>),
    /// Each that the server speaks.
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Drill {
    pub name: String,
    pub line: u32,
    pub action: Action,
    pub expectations: Vec<Expectation>,
    pub timeout: Option<Duration>,
    /// Bad input is the point, so nothing warns of it.
    pub invalid: bool,
    pub skip: Option<String>,
    pub tags: Vec<String>,
    /// Variable names and their JSONPaths.
    pub captures: Vec<(String, String)>,
    /// Further attempts, and the pause before each.
    pub retry: Option<(u64, Duration)>,
    /// `None` removes the header.
    pub headers: Vec<(String, Option<String>)>,
    /// As written; each has one of the keys `elicit`, `sample` and `roots`.
    pub answers: Vec<Value>,
    pub needs_http: bool,
    pub uses: Vec<String>,
    /// Whether any of its strings holds `${`.
    pub is_template: bool,
}

/// What a drill asks of the server.
#[derive(Clone, Debug, Default)]
pub struct Action {
    pub kind: Kind,
    /// The tool, prompt, URI or method; empty for a listing.
    pub target: String,
    /// The arguments, or a raw request's params. Null if none were given.
    pub input: Value,
}

impl Action {
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self { kind: Kind::Call, target: tool.to_owned(), input: arguments }
    }

    pub fn default_name(&self) -> String {
        match (self.kind.listing(), self.kind) {
            (Some(listing), _) => format!("list {}s", listing.noun()),
            (_, Kind::Call) => format!("call {}", self.target),
            (_, Kind::Resource) => format!("read {}", self.target),
            (_, Kind::Prompt) => format!("get prompt {}", self.target),
            _ => format!("request {}", self.target),
        }
    }

    /// The method and params of anything but a listing.
    pub fn request(&self) -> (&str, Value) {
        let given = || self.input.as_object().cloned().unwrap_or_default();
        match self.kind {
            Kind::Call => ("tools/call", json!({ "name": self.target, "arguments": given() })),
            Kind::Resource => ("resources/read", json!({ "uri": self.target })),
            Kind::Prompt => {
                // The protocol has only strings here, whatever type a capture has.
                let as_strings: Value = given()
                    .into_iter()
                    .map(|(name, value)| (name, crate::variables::as_text(value)))
                    .collect();
                ("prompts/get", json!({ "name": self.target, "arguments": as_strings }))
            }
            _ => (&self.target, self.input.clone()),
        }
    }
}

impl Drill {
    /// A drill that expects only success.
    pub fn of(action: Action) -> Self {
        Self { name: action.default_name(), action, ..Self::default() }
    }

    pub fn expanded(&self, variables: &Variables) -> Result<Self, ExpandError> {
        let text = |text: &str| variables.text(text, Environment::Ignore);
        let value = |value: &Value| variables.value(value, Environment::Ignore);
        let mut drill = self.clone();
        drill.name = text(&self.name)?;
        drill.action.target = text(&self.action.target)?;
        drill.action.input = value(&self.action.input)?;
        drill.answers = self.answers.iter().map(value).collect::<Result<_, _>>()?;
        for expectation in &mut drill.expectations {
            expectation.operand = value(&expectation.operand)?;
        }
        let paths =
            drill.expectations.iter_mut().filter_map(|expectation| expectation.path.as_mut());
        let headers = drill.headers.iter_mut().filter_map(|(_, header)| header.as_mut());
        for written in paths.chain(headers).chain(drill.captures.iter_mut().map(|(_, path)| path)) {
            *written = text(written)?;
        }
        Ok(drill)
    }
}

impl DrillFile {
    pub fn all_drills(&self) -> impl Iterator<Item = &Drill> {
        self.setup.iter().chain(&self.drills).chain(&self.teardown)
    }

    /// The value of `${{ dir }}`.
    pub fn folder(&self) -> PathBuf {
        let folder = crate::files::folder_of(&self.path);
        std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()).components().collect()
    }
}
