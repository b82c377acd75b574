//! The MCP configs of clients: where they are, what they say, and the servers that they name.

pub mod client;
pub mod clients;
pub mod discovery;
mod entry;
mod file;
mod shown;
mod start;
pub mod variables;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::mcp::Server;
use crate::source::{Place, Source, Span};
use crate::{files, wording};
pub use entry::{ServerEntry, URL_KEYS, Word};
pub use file::{ConfigFile, holds_servers, is_server};

/// A server that a config names.
#[derive(Clone, Debug)]
pub struct Configured {
    pub name: String,
    pub place: Place,
    pub name_span: Span,
    /// As its client would start it, or why it cannot be started here.
    pub server: Result<Server, String>,
    /// Environment variables that the entry reads and that are not set.
    pub unset: Vec<String>,
    /// Whether this stands for a whole file that could not be read.
    pub is_broken_file: bool,
    /// Whether it has no server because it is wrong, rather than because of where we are.
    pub is_faulty: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum FindError {
    #[error("no server is called `{name}` in {within}; {advice}")]
    Unknown { name: String, within: String, advice: String },
    #[error("the configs differ on `{name}`; name one of {}", choices.join(", "))]
    Ambiguous { name: String, choices: Vec<String> },
    #[error("`{name}` ({place}) cannot be started: {reason}")]
    Unusable { name: String, place: Place, reason: String },
}

/// The servers of the project's configs, `.mcp.json` first. One may stand in several.
pub fn project_servers() -> Vec<Configured> {
    // A copy of a user-level config in a project is an example, which no client starts.
    let mut paths = discovery::project_files();
    paths.retain(|path| discovery::is_project_file(path));
    servers_in(&paths)
}

/// The servers of these files, and of the configs in these folders.
pub fn servers_in(paths: &[PathBuf]) -> Vec<Configured> {
    let files_at = |path: &PathBuf| {
        if path.is_dir() { discovery::files_under(path, |_| false) } else { vec![path.clone()] }
    };
    let read = |path: PathBuf| match Source::read(&path) {
        Ok(source) => ConfigFile::new(source, &[]).servers(),
        Err(error) => vec![broken(Source::new(path, "").place(0), error.to_string())],
    };
    paths.iter().flat_map(files_at).flat_map(read).collect()
}

fn broken(place: Place, reason: String) -> Configured {
    let name = place.file.clone();
    Configured {
        name,
        place,
        name_span: 0..0,
        server: Err(reason),
        unset: Vec::new(),
        is_broken_file: true,
        is_faulty: true,
    }
}

impl ConfigFile {
    pub fn servers(&self) -> Vec<Configured> {
        if let Err(error) = &self.root {
            let reason = format!("the file does not parse: {}", error.message);
            return vec![broken(self.source.place(error.offset), reason)];
        }
        // Of two entries with one name, clients keep the later.
        let mut seen = HashSet::new();
        let mut entries = self.entries();
        entries.reverse();
        entries.retain(|entry| seen.insert((entry.section.servers.span.start, entry.name)));
        entries.iter().rev().filter(|entry| !entry.is_override()).map(start::configured).collect()
    }
}

/// The server called `NAME` in the project's configs, or `FILE#NAME` in that file.
pub fn find_server(wanted: &str) -> Result<Server, FindError> {
    let in_file = wanted.split_once('#').filter(|(file, _)| Path::new(file).exists());
    let (all, name, within) = match in_file {
        Some((file, name)) => (servers_in(&[file.into()]), name, files::shown(Path::new(file))),
        None => (project_servers(), wanted, "the project's MCP configs".to_owned()),
    };
    let named: Vec<&Configured> = all.iter().filter(|each| each.name == name).collect();
    let mut usable = named.iter().filter_map(|each| each.server.as_ref().ok());
    let name = name.to_owned();
    match (usable.next(), named.first()) {
        (Some(first), _) if usable.all(|other| identity(first) == identity(other)) => {
            Ok(first.clone())
        }
        (Some(_), _) => {
            let choices = named.iter().map(|each| format!("{}#{name}", each.place.file)).collect();
            Err(FindError::Ambiguous { name, choices })
        }
        (None, Some(Configured { place, server: Err(reason), .. })) => {
            Err(FindError::Unusable { name, place: place.clone(), reason: reason.clone() })
        }
        (None, _) => Err(FindError::Unknown { advice: advice(&name, &all), name, within }),
    }
}

/// `server` without what only depends on which client starts it.
pub fn identity(server: &Server) -> Server {
    let mut server = server.clone();
    if let crate::mcp::Target::Stdio(launch) = &mut server.target {
        launch.withheld.clear();
        launch.env.sort();
    }
    server
}

fn advice(name: &str, all: &[Configured]) -> String {
    if let Some(Configured { place, server: Err(reason), .. }) =
        all.iter().find(|each| each.is_broken_file)
    {
        return format!("{place}: {reason}");
    }
    let mut names: Vec<&str> = all.iter().map(|each| each.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    wording::did_you_mean(name, names.iter().copied()).unwrap_or_else(|| match names.len() {
        0 => "no servers were found".to_owned(),
        _ => format!("there are {}", wording::listed(&names, 10)),
    })
}
