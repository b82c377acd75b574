//! The files to lint, sorted by what they are.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};

use crate::config::{ConfigFile, discovery};
use crate::document::{Node, SyntaxError, json};
use crate::files;
use crate::finding::Finding;
use crate::mcp::Catalog;
use crate::rules::config::SYNTAX_ERROR;
use crate::rules::{At, Report, manifest, tools};
use crate::source::Source;

const MANIFEST: &str = "server.json";

pub struct Config {
    pub file: ConfigFile,
    /// Whether the command line names this very file.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Inputs {
    pub configs: Vec<Config>,
    manifests: Vec<(Source, Node)>,
    catalogs: Vec<(Source, Node, Catalog)>,
    /// Files that are ours but cannot be read, each with its finding.
    broken: Vec<(PathBuf, Vec<Finding>)>,
    /// Files with one of our names and other content.
    pub skipped: Vec<String>,
}

impl Inputs {
    pub fn discover(with_user_files: bool, clients: &[String]) -> Self {
        let mut paths = discovery::project_files();
        let manifests = files::project_folders().into_iter().map(|folder| folder.join(MANIFEST));
        paths.extend(manifests.filter(|path| path.is_file()));
        paths.extend(with_user_files.then(discovery::user_files).unwrap_or_default());
        let mut inputs = Self::default();
        discovery::distinct(paths).iter().for_each(|path| _ = inputs.add(path, false, clients));
        inputs
    }

    pub fn named(paths: &[PathBuf], clients: &[String]) -> anyhow::Result<Self> {
        let mut found = Vec::new();
        for path in paths {
            let kind =
                path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
            match kind.is_dir() {
                true => found.extend(discovery::files_under(path, may_be_ours)),
                false => found.push(path.clone()),
            }
        }
        let named: std::collections::HashSet<_> = paths.iter().collect();
        let mut inputs = Self::default();
        for path in discovery::distinct(found) {
            let is_named = named.contains(&path);
            if !inputs.add(&path, is_named, clients) && is_named {
                bail!(
                    "{} is no MCP config, manifest or catalog: it has no `mcpServers`, `servers`, \
                     `packages` or `tools`",
                    path.display()
                );
            }
        }
        Ok(inputs)
    }

    /// Says whether it knew what to make of the file.
    fn add(&mut self, path: &Path, is_named: bool, clients: &[String]) -> bool {
        let file = match Source::read(path) {
            Ok(source) => ConfigFile::new(source, clients),
            Err(error) => {
                let source = Source::new(path, "");
                let mut report = Report::in_file(&SYNTAX_ERROR, &source, None);
                report.add(At::Span(0..0), error.to_string());
                self.broken.push((path.to_owned(), report.into_findings().collect()));
                return true;
            }
        };
        let is_manifest = file.root.as_ref().is_ok_and(manifest::is_manifest);
        if file.is_config() || file.root.is_err() && is_named && !file.is_called(MANIFEST) {
            if is_named || file.is_read() || !file.sections().is_empty() {
                self.configs.push(Config { file, is_named });
            }
        } else if is_manifest || file.is_called(MANIFEST) && resembles_manifest(&file) {
            match (file.root, file.extras.refusal()) {
                (Ok(root), None) => self.manifests.push((file.source, root)),
                (Err(error), _) | (_, Some(error)) => self.add_unparsed(&file.source, &error),
            }
        } else if let Some(error) = unreadable_lock(&file) {
            self.add_unparsed(&file.source, &error);
        } else if let Some(catalog) = catalog(&file) {
            self.catalogs.extend(file.root.ok().map(|root| (file.source, root, catalog)));
        } else if [MANIFEST, "settings.json", "config.toml"].iter().any(|name| file.is_called(name))
        {
            self.skipped.push(file.source.name);
        } else {
            return false;
        }
        true
    }

    fn add_unparsed(&mut self, source: &Source, error: &SyntaxError) {
        let mut report = Report::in_file(&SYNTAX_ERROR, source, None);
        report.add(error.offset..error.offset, format!("invalid JSON: {}", error.message));
        self.broken.push((source.path.clone(), report.into_findings().collect()));
    }

    pub fn is_empty(&self) -> bool {
        self.scanned().is_empty() && self.skipped.is_empty()
    }

    /// The absolute path of each file that is checked.
    pub fn scanned(&self) -> Vec<String> {
        let sources = (self.configs.iter().map(|config| &config.file.source))
            .chain(self.manifests.iter().map(|(source, _)| source))
            .chain(self.catalogs.iter().map(|(source, ..)| source));
        let paths =
            sources.map(|source| &source.path).chain(self.broken.iter().map(|(path, _)| path));
        let absolute = paths.map(|path| std::path::absolute(path).unwrap_or(path.clone()));
        absolute.map(|path| path.to_string_lossy().into_owned()).collect()
    }

    /// The findings in everything but the configs.
    pub fn check(&self, clients: &[String]) -> Vec<Finding> {
        let mut findings: Vec<_> =
            self.broken.iter().flat_map(|(_, found)| found.clone()).collect();
        for (source, root) in &self.manifests {
            let package = Source::read(&source.path.with_file_name("package.json")).ok();
            let package_root = package.as_ref().and_then(|package| json::parse(&package.text).ok());
            findings.extend(manifest::check(
                source,
                root,
                package.as_ref().zip(package_root.as_ref()),
            ));
        }
        for (source, root, catalog) in &self.catalogs {
            let name = catalog.name().unwrap_or(&source.name);
            let server = tools::Server { name, catalog, origin: tools::Origin::File(source, root) };
            findings.extend(tools::check(&[server], clients));
        }
        findings
    }
}

/// Whether a file of no client's name, met in a search, is worth parsing.
fn may_be_ours(path: &Path) -> bool {
    let marks = ["\"inputSchema\"", "\"mcpServers\""];
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    let has_mark = |source: Source| marks.iter().any(|mark| source.text.contains(mark));
    path.ends_with(MANIFEST)
        || path.ends_with("mcp.json")
        || is_json && path.is_file() && Source::read(path).is_ok_and(has_mark)
}

/// Whether a `server.json` that does not parse was meant as a manifest.
fn resembles_manifest(file: &ConfigFile) -> bool {
    let marks = ["modelcontextprotocol", "\"packages\"", "\"remotes\"", "\"io.github."];
    let text = &file.source.text;
    file.root.is_err() && (text.trim().is_empty() || marks.iter().any(|mark| text.contains(mark)))
}

fn unreadable_lock(file: &ConfigFile) -> Option<SyntaxError> {
    let version = file.root.as_ref().ok()?.get("lockVersion")?;
    let fault = crate::contract::lock::version_fault(
        &serde_json::json!({ "lockVersion": version.to_value() }),
    );
    fault.map(|message| SyntaxError { offset: version.span.start, message })
}

fn catalog(file: &ConfigFile) -> Option<Catalog> {
    Catalog::from_json(file.root.as_ref().ok()?.to_value())
}
