//! Where config files are, and whose they are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::client::{Base, Client};
use super::clients::{self, CLIENTS};
use crate::document::Node;
use crate::files;

/// Folders of other people's code, which a search leaves out.
const NOT_OURS: &[&str] = &[".git", "node_modules", ".venv", "venv", "target"];

/// The config files in the working directory, and in its parents within the repository.
pub fn project_files() -> Vec<PathBuf> {
    let mut found: Vec<_> = files::project_folders().iter().flat_map(|dir| files_in(dir)).collect();
    // In the home folder, a user's own files have the paths of project files.
    let own = user_files();
    found.retain(|path| !own.contains(path));
    distinct(found)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let names = CLIENTS.iter().flat_map(|client| {
        let copies = client.known_as.iter().filter(|name| !name.starts_with('.'));
        client.project_files.iter().chain(client.unread_files).chain(copies)
    });
    names.map(|name| folder.join(name)).filter(|path| path.is_file()).collect()
}

/// The config files in `folder` and its subfolders, and any file there that `also` wants.
///
/// Folders that git ignores are left out. Files are not: a config is often ignored for its secrets.
pub fn files_under(folder: &Path, also: fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !NOT_OURS.iter().any(|name| entry.file_name() == *name)
    });
    let in_folder = |entry: ignore::DirEntry| {
        let names = std::fs::read_dir(entry.path()).into_iter().flatten().flatten();
        let mut paths: Vec<_> = names.map(|file| file.path()).collect();
        paths.retain(|path| (by_name(path).is_some() || also(path)) && path.is_file());
        paths.sort();
        paths.into_iter().chain(files_in(entry.path()))
    };
    distinct(walk.build().flatten().flat_map(in_folder).collect())
}

/// The user's own config files, and those that an administrator set up.
pub fn user_files() -> Vec<PathBuf> {
    static FOUND: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        distinct(user_locations().map(|(_, path)| path).filter(|path| path.is_file()).collect())
    });
    FOUND.clone()
}

pub fn is_project_file(path: &Path) -> bool {
    CLIENTS.iter().flat_map(|client| client.project_files).any(|name| path.ends_with(name))
}

/// Whether `path` leads to one of the user's own files, by whatever way.
pub fn is_user_file(path: &Path) -> bool {
    static OWN: LazyLock<Vec<PathBuf>> =
        LazyLock::new(|| user_files().iter().flat_map(|path| path.canonicalize()).collect());
    !OWN.is_empty() && path.canonicalize().is_ok_and(|real| OWN.contains(&real))
}

fn user_locations() -> impl Iterator<Item = (&'static Client, PathBuf)> {
    CLIENTS.iter().flat_map(|client| {
        let unread = client.unread_files.iter().map(|name| (Base::Home, *name));
        client.user_files.iter().copied().chain(unread).flat_map(move |(base, name)| {
            folders(base).into_iter().map(move |folder| (*client, folder.join(name)))
        })
    })
}

fn folders(base: Base) -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let in_home = |name| std::env::home_dir().map(|home| home.join(name));
    let folder = match base {
        Base::Home => std::env::home_dir(),
        Base::AppData if cfg!(windows) => variable("APPDATA"),
        Base::AppData if cfg!(target_os = "macos") => in_home("Library/Application Support"),
        Base::AppData | Base::DotConfig => variable("XDG_CONFIG_HOME").or(in_home(".config")),
        Base::Variable(name, default) => variable(name).or(in_home(default)),
        Base::System([_, _, windows]) if cfg!(windows) => Some(windows.into()),
        Base::System([_, mac, _]) if cfg!(target_os = "macos") => Some(mac.into()),
        Base::System([linux, ..]) => Some(linux.into()),
        Base::StorePackage(prefix) => {
            let packages = variable("LOCALAPPDATA").map(|local| local.join("Packages").read_dir());
            return (packages.into_iter().flatten().flatten().flatten())
                .filter(|package| package.file_name().to_string_lossy().starts_with(prefix))
                .map(|package| package.path().join("LocalCache/Roaming"))
                .collect();
        }
    };
    folder.into_iter().collect()
}

/// `paths` in order, without those that lead to a file already named.
pub fn distinct(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    // A file that is linked into two clients' folders has two readers, and counts twice.
    paths.retain(|path| {
        let reader = by_name(path).map(|(client, _)| client.name);
        seen.insert((path.canonicalize().unwrap_or(path.clone()), reader))
    });
    paths
}

/// The client that keeps a file under this name, and the ending that tells.
fn by_name(path: &Path) -> Option<(&'static Client, &'static str)> {
    CLIENTS.iter().find_map(|client| {
        let in_home = client.user_files.iter().map(|(_, name)| name).filter(|n| n.contains('/'));
        let names = client.project_files.iter().chain(client.known_as).chain(client.unread_files);
        let name = names.chain(in_home).filter(|name| path.ends_with(name)).max_by_key(|n| n.len());
        Some((*client, *name?))
    })
}

/// The client that reads the absolute `path`, and the folder of the project that it belongs to.
///
/// `chosen` are the ids of the clients that count, if the user named any.
pub fn by_path(path: &Path, chosen: &[String]) -> Option<(&'static Client, PathBuf)> {
    let (client, name) = by_name(path).or_else(|| {
        user_locations().find(|(_, known)| known == path).map(|(client, _)| (client, "."))
    })?;
    let folder = path.ancestors().nth(name.split('/').count())?.to_owned();
    if name != ".mcp.json" {
        return Some((client, folder));
    }
    if folder.join(".claude-plugin/plugin.json").is_file() {
        return Some((&clients::CLAUDE_PLUGIN, folder));
    }
    let readers = [&clients::CLAUDE_CODE, &clients::COPILOT_CLI, &clients::VS_CODE_SHARED];
    let reader = readers.into_iter().find(|reader| chosen.iter().any(|id| id == reader.id));
    Some((reader.unwrap_or(client), folder))
}

/// The client whose shape a file of unknown name has, if it is a config at all.
pub fn by_shape(root: &Node) -> Option<&'static Client> {
    let holds = |key| root.get(key).is_some_and(Node::is_map);
    let holds_servers = |key| root.get(key).is_some_and(super::file::holds_servers);
    let misspelt = |key: &str| key.to_lowercase().replace(['_', '-'], "") == "mcpservers";
    if root.entries().iter().any(|entry| misspelt(&entry.key)) {
        Some(&clients::UNKNOWN)
    } else if holds("context_servers") {
        Some(&clients::ZED)
    } else if holds_servers("servers") || holds("servers") && root.get("inputs").is_some() {
        Some(&clients::VS_CODE)
    } else if holds_servers("mcp") {
        Some(&clients::OPENCODE)
    } else {
        let nested = root.get("mcp")?.get("servers")?;
        let is_opencode = |kind: &Node| matches!(kind.as_str(), Some("local" | "remote"));
        let mut types = nested.entries().iter().filter_map(|entry| entry.value.get("type"));
        Some(if types.any(is_opencode) { &clients::OPENCODE } else { &clients::VS_CODE })
    }
}
