use super::{Console, paragraph};
use crate::finding::{Finding, Severity};
use crate::outcome::Tone;

pub fn finding(console: &mut Console, finding: &Finding) {
    let tone = match finding.severity {
        Severity::Error => Tone::Bad,
        Severity::Warning => Tone::Warn,
        Severity::Info => Tone::Dim,
    };
    console.toned(tone, &format!("{}[{}]", finding.severity.name(), finding.rule)).raw(": ");
    paragraph(console, "", Tone::Plain, &finding.message);
    let at = finding.place.as_ref().map_or(finding.subject.clone(), ToString::to_string);
    console.raw(" --> ").plain(&at).end();
    if let Some(hint) = &finding.hint {
        console.raw("  hint: ").plain(hint).end();
    }
}
