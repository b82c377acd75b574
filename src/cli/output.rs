//! The flags that choose what is reported, and where.

use std::path::PathBuf;

use clap::{ColorChoice, ValueEnum};

use crate::report::{Format, Options};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print one JSON document on stdout
    #[arg(long, global = true)]
    json: bool,
    /// Print GitHub annotations (on by itself in GitHub Actions)
    #[arg(long, global = true)]
    github_actions: bool,
    /// Also write a report: json, junit, sarif, markdown, html or badge (repeatable)
    #[arg(long, global = true, value_name = "FORMAT=PATH", value_parser = report)]
    report: Vec<(Format, PathBuf)>,
    /// Turn warnings into failures
    #[arg(long, global = true)]
    pub strict: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

fn report(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, path) = text
        .split_once('=')
        .filter(|(_, path)| !path.is_empty())
        .ok_or("write FORMAT=PATH, such as junit=report.xml")?;
    let formats = "the formats are json, junit, sarif, markdown, html and badge";
    Ok((Format::from_str(format, true).map_err(|_| formats)?, path.into()))
}

impl OutputArgs {
    pub fn options(&self) -> Options {
        let in_actions = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
        Options {
            json: self.json,
            annotations: self.github_actions || in_actions,
            color: match self.color {
                ColorChoice::Auto => anstream::ColorChoice::Auto,
                ColorChoice::Always => anstream::ColorChoice::Always,
                ColorChoice::Never => anstream::ColorChoice::Never,
            },
            files: self.report.clone(),
        }
    }
}
