//! A config file, and the parts of it that hold servers.

use std::path::{Path, PathBuf};

use super::client::{Client, Syntax};
use super::entry::{ServerEntry, URL_KEYS};
use super::{clients, discovery};
use crate::document::json::{self, Extras};
use crate::document::{Entry, Node, SyntaxError, toml};
use crate::files;
use crate::source::Source;

/// The root keys of all clients, without case and separators.
const ROOT_KEYS: &[&str] = &["mcpservers", "mcpserver", "servers", "contextservers", "mcp"];

pub struct ConfigFile {
    pub source: Source,
    /// Absolute, unlike that of the source.
    pub path: PathBuf,
    pub client: &'static Client,
    /// Whether the path told the client, rather than the shape.
    pub known_by_path: bool,
    /// Whether it is the user's own rather than a project's.
    pub is_user_level: bool,
    /// The project or plugin that it belongs to.
    pub folder: PathBuf,
    pub root: Result<Node, SyntaxError>,
    pub extras: Extras,
}

/// A mapping from names to servers, or what stands where one should.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    /// `None` for servers at the top of the file.
    pub key: Option<&'a Entry>,
    pub servers: &'a Node,
    /// Whether the client looks here.
    pub is_read: bool,
}

/// Whether `node` maps names to things that look like server entries.
pub fn holds_servers(node: &Node) -> bool {
    node.entries().iter().any(|entry| is_server(&entry.value))
}

pub fn is_server(node: &Node) -> bool {
    node.entries().iter().any(|entry| entry.key == "command" || URL_KEYS.contains(&&*entry.key))
}

impl ConfigFile {
    /// Parses `source`. `chosen` are the ids of the clients that count, if the user named any.
    pub fn new(source: Source, chosen: &[String]) -> Self {
        let path = std::path::absolute(&source.path).unwrap_or(source.path.clone());
        let is_toml =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        let (root, extras) = parse(&source.text, is_toml);
        let by_path = discovery::by_path(&path, chosen);
        let known_by_path = by_path.is_some();
        let (client, folder) = by_path.unwrap_or_else(|| {
            let client = if is_toml { &clients::CODEX } else { guess(root.as_ref().ok(), chosen) };
            (client, files::folder_of(&path).to_owned())
        });
        let is_user_level = discovery::is_user_file(&path);
        Self { source, path, client, known_by_path, is_user_level, folder, root, extras }
    }

    /// The same file with another text.
    pub fn with_source(&self, source: Source) -> Self {
        let (root, extras) = parse(&source.text, self.is_toml());
        Self { source, root, extras, path: self.path.clone(), folder: self.folder.clone(), ..*self }
    }

    /// A file of no client in particular, wherever it lies and whatever it is called.
    pub fn in_strict_json(source: Source) -> Self {
        let (root, extras) = (json::parse(&source.text), Extras::default());
        let (client, path, folder) = (&clients::UNKNOWN, PathBuf::new(), PathBuf::new());
        Self {
            source,
            path,
            client,
            known_by_path: true,
            is_user_level: false,
            folder,
            root,
            extras,
        }
    }

    /// Whether the path or the shape says that this is a client's config.
    pub fn is_config(&self) -> bool {
        self.known_by_path
            || match &self.root {
                Ok(_) if self.is_toml() => !self.sections().is_empty(),
                Ok(root) => discovery::by_shape(root).is_some() || self.is_called("mcp.json"),
                Err(_) => false,
            }
    }

    pub fn is_toml(&self) -> bool {
        self.client.syntax == Syntax::Toml
    }

    pub fn is_called(&self, ending: impl AsRef<Path>) -> bool {
        self.path.ends_with(ending)
    }

    /// Whether the client looks for servers in this file at all.
    pub fn is_read(&self) -> bool {
        !self.client.unread_files.iter().any(|name| self.is_called(name))
    }

    /// Whether the file is mostly about other things, so that having no servers is normal.
    pub fn is_general_settings(&self) -> bool {
        self.client.general_settings
            || !self.is_read()
            || self.is_called(".claude.json")
            || self.is_called("plugin.json")
    }

    /// Whether it is a project's file, which other people's machines read too.
    pub fn is_shared(&self) -> bool {
        !self.is_user_level && discovery::is_project_file(&self.path)
    }

    pub fn sections(&self) -> Vec<Section<'_>> {
        let Ok(root) = &self.root else {
            return Vec::new();
        };
        let mut sections: Vec<_> = root.entries().iter().filter_map(|e| self.section(e)).collect();
        if sections.is_empty() && holds_servers(root) && !self.is_general_settings() {
            let is_read = self.client.takes_no_wrapper && !self.is_user_level;
            sections.push(Section { key: None, servers: root, is_read });
        }
        if self.is_called(".claude.json") {
            let projects = root.get("projects").map_or(&[][..], Node::entries);
            let keys = projects.iter().filter_map(|project| project.value.entry("mcpServers"));
            sections.extend(keys.filter_map(|key| self.section(key)));
        }
        sections
    }

    fn section<'a>(&self, key: &'a Entry) -> Option<Section<'a>> {
        let nested = key.value.entry("servers").filter(|nested| !is_server(&nested.value));
        let nested = nested.filter(|_| key.key == "mcp");
        let servers = &nested.unwrap_or(key).value;
        let is_read = key.key == self.client.root_key || nested.is_some() && !self.known_by_path;
        let folded = key.key.to_lowercase().replace(['_', '-', ' ', '.'], "");
        let is_meant = match folded.as_str() {
            "mcpservers" => true,
            other if ROOT_KEYS.contains(&other) => holds_servers(servers),
            other => {
                strsim::osa_distance(&other[..other.floor_char_boundary(20)], "mcpservers") < 3
            }
        };
        // A plugin's manifest may give the path of a file in place of the servers.
        let is_pointer = !servers.is_map() && self.is_called("plugin.json");
        ((is_read || is_meant) && !is_pointer).then_some(Section {
            key: Some(key),
            servers,
            is_read,
        })
    }

    /// Every server, also those that the client overlooks or that a later one replaces.
    pub fn entries(&self) -> Vec<ServerEntry<'_>> {
        let mut entries = Vec::new();
        for section in self.sections() {
            let is_setting = |entry: &Entry| section.key.is_none() && !entry.value.is_map();
            let named = section.servers.entries().iter().filter(|entry| !is_setting(entry));
            entries.extend(named.map(|entry| ServerEntry::new(self, section, entry)));
        }
        entries
    }
}

/// One named client decides between the many that share the `mcpServers` shape.
fn guess(root: Option<&Node>, chosen: &[String]) -> &'static Client {
    let by_shape = root.and_then(discovery::by_shape).unwrap_or(&clients::UNKNOWN);
    let named = match chosen {
        [id] if by_shape.is(&clients::UNKNOWN) => clients::CLIENTS.iter().find(|c| c.id == id),
        _ => None,
    };
    named.copied().filter(|client| client.syntax != Syntax::Toml).unwrap_or(by_shape)
}

fn parse(text: &str, is_toml: bool) -> (Result<Node, SyntaxError>, Extras) {
    match is_toml.then(|| toml::parse(text)) {
        Some(root) => (root, Extras::default()),
        None => match json::parse_jsonc(text) {
            Ok((root, extras)) => (Ok(root), extras),
            Err(error) => (Err(error), Extras::default()),
        },
    }
}
