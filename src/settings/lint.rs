//! The `lint` section of the settings.

use crate::document::{Entry, Reader};

#[derive(Debug, Default)]
pub struct LintSettings {}

impl LintSettings {
    pub fn read(reader: &mut Reader, entry: &Entry) -> Option<Self> {
        reader.fields(&entry.value, "`lint`", &["clients", "severity", "ignore"])?;
        Some(Self {})
    }
}
