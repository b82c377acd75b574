//! Rules for the config files of MCP clients.

use super::Rule;

pub const RULES: &[&[Rule]] = &[];

pub struct Subject;
