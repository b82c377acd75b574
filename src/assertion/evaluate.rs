//! A drill's own expectations against a reply.

use std::collections::HashSet;

use serde_json::Value;

use super::expectation::{Bound, Expectation, Items, Test, texts};
use super::{View, json, pattern, shown, snapshot};
use crate::mcp::{Answer, RpcError};
use crate::outcome::Check;
use crate::secrets::excerpt;
use crate::wording::{did_you_mean, listed};

pub const PROGRESS: &str = "notifications/progress";

/// One check or more for each expectation. Their variables must have been expanded.
pub fn evaluate(view: &View, expectations: &[Expectation]) -> Vec<Check> {
    let mut checks = Vec::with_capacity(expectations.len());
    for expectation in expectations {
        let first = checks.len();
        // A captured value may be of a kind that the loader would have refused.
        match expectation.test.operand().fault(&expectation.operand) {
            Some(fault) => checks.push(Check::fail(
                "the expectation is valid",
                format!("{} {fault}", shown::wanted(&expectation.operand)),
            )),
            None => add_checks(&mut checks, view, expectation),
        }
        checks[first..].iter_mut().for_each(|check| check.line = Some(expectation.line));
    }
    checks
}

fn add_checks(
    checks: &mut Vec<Check>,
    view: &View,
    Expectation { test, operand, path, .. }: &Expectation,
) {
    let each = |check: &dyn Fn(&str) -> Check| {
        texts(operand).iter().map(|text| check(text)).collect::<Vec<_>>()
    };
    let whole = || texts(operand).concat();
    let check = match *test {
        Test::IsError => is_error(view, operand == true),
        Test::TextEquals => text_equals(view.text().trim(), whole().trim()),
        Test::TextContains => return checks.extend(each(&|part| text_contains(view.text(), part))),
        Test::TextExcludes => return checks.extend(each(&|part| text_excludes(view, part))),
        Test::TextMatches => {
            let matched = pattern::is_match(&whole(), view.text());
            let fault = matched
                .map_or_else(Some, |matched| (!matched).then(|| shown::got_text(view.text())));
            Check::unless(format!("text matches /{}/", excerpt(&whole(), 120)), fault)
        }
        Test::Json(matcher) => json::check(view, path.as_deref().unwrap_or("$"), matcher, operand),
        Test::LatencyAtMost => {
            let took = view.reply.latency.as_secs_f64() * 1000.0;
            let is_late = operand.as_f64().is_some_and(|limit| took > limit);
            Check::unless(
                format!("answers within {operand}ms"),
                is_late.then(|| format!("took {took:.1}ms")),
            )
        }
        Test::TokensAtMost => {
            let over = crate::tokens::count_if_over(
                &view.readable(),
                operand.as_u64().unwrap_or(0) as usize,
            );
            Check::unless(
                format!("takes at most {operand} tokens"),
                over.map(|tokens| format!("the result takes {tokens} tokens")),
            )
        }
        Test::MimeType => mime_type(view, &whole()),
        Test::ContentTypes => {
            let actual: Vec<&str> = view
                .blocks()
                .iter()
                .map(|block| block["type"].as_str().unwrap_or("none"))
                .collect();
            let fault = (actual != texts(operand))
                .then(|| format!("got [{}]", excerpt(&listed(&actual, 20), 400)));
            Check::unless(format!("the content types are [{}]", texts(operand).join(", ")), fault)
        }
        Test::HttpStatus => {
            let status = view.reply.http_status;
            let fault = status
                .is_none_or(|status| operand != status)
                .then(|| status.map_or("got none".into(), |status| format!("got {status}")));
            Check::unless(format!("the HTTP status is {operand}"), fault)
        }
        Test::AnyError => about_error(view, "is a JSON-RPC error".into(), |_| true),
        Test::ErrorCode => {
            about_error(view, format!("the error code is {operand}"), |error| operand == error.code)
        }
        Test::ErrorMessageContains => {
            let label =
                |part: &str| format!("the error message contains {}", shown::wanted_text(part));
            return checks.extend(each(&|part| {
                about_error(view, label(part), |error| error.message.contains(part))
            }));
        }
        Test::Contains(items) => return checks.extend(membership(view, items, operand, true)),
        Test::Excludes(items) => return checks.extend(membership(view, items, operand, false)),
        Test::Count(items, bound) => {
            count(view, items, bound, operand.as_u64().unwrap_or(0) as usize)
        }
        Test::Snapshot => snapshot::check(view, operand),
    };
    checks.push(check);
}

pub fn is_error(view: &View, wanted: bool) -> Check {
    let said = || excerpt(&view.readable(), 1000);
    match wanted {
        true => Check::unless(
            "is an error result",
            (!view.is_error()).then(|| format!("it succeeded: {}", said())),
        ),
        false => Check::unless(
            "the call succeeds",
            view.is_error().then(|| format!("the tool returned an error: {}", said())),
        ),
    }
}

fn text_equals(actual: &str, wanted: &str) -> Check {
    let label = format!("text equals {}", shown::wanted_text(wanted));
    if actual == wanted { Check::pass(label) } else { shown::text_mismatch(label, wanted, actual) }
}

fn text_contains(text: &str, part: &str) -> Check {
    Check::unless(
        format!("text contains {}", shown::wanted_text(part)),
        (!text.contains(part)).then(|| shown::got_text(text)),
    )
}

/// What must not be said must not be in the structured content or an embedded resource either.
fn text_excludes(view: &View, part: &str) -> Check {
    let structured = Some(&view.result()["structuredContent"])
        .filter(|json| !json.is_null())
        .map(Value::to_string);
    let embedded = view.blocks().into_iter().filter_map(|block| block["resource"]["text"].as_str());
    let mut places = [view.text()].into_iter().chain(structured.as_deref()).chain(embedded);
    let fault = places.find(|text| text.contains(part)).map(|text| shown::found_in(text, part));
    Check::unless(format!("text excludes {}", shown::wanted_text(part)), fault)
}

fn mime_type(view: &View, wanted: &str) -> Check {
    let blocks = view.blocks();
    let declared = blocks
        .iter()
        .map(|block| block["mimeType"].as_str().or(block["resource"]["mimeType"].as_str()));
    // A call's text blocks have no type to compare, while each content of a resource should.
    let actual: Vec<&str> = match view.kind {
        crate::outcome::Kind::Resource => declared.map(|mime| mime.unwrap_or("none")).collect(),
        _ => declared.flatten().collect(),
    };
    let fits = |mime: &&str| {
        [*mime, mime.split(';').next().unwrap_or_default().trim()]
            .iter()
            .any(|mime| mime.eq_ignore_ascii_case(wanted))
    };
    let fault = match actual.as_slice() {
        [] => Some("got none".to_owned()),
        _ => {
            (!actual.iter().all(fits)).then(|| format!("got {}", excerpt(&listed(&actual, 5), 200)))
        }
    };
    Check::unless(format!("the MIME type is {wanted}"), fault)
}

fn about_error(view: &View, label: String, holds: impl Fn(&RpcError) -> bool) -> Check {
    Check::unless(
        label,
        match &view.reply.answer {
            Answer::Error(error) => (!holds(error)).then(|| format!("got {error}")),
            Answer::Result(_) if view.is_error() => Some(format!(
                "got a result with isError, which `isError: true` expects: {}",
                excerpt(view.text(), 400)
            )),
            Answer::Result(_) => Some(format!("it succeeded: {}", excerpt(&view.readable(), 400))),
        },
    )
}

fn names<'a>(view: &'a View, items: Items) -> (Vec<&'a str>, String) {
    let methods = view.reply.notifications.iter().map(|sent| sent.method.as_str());
    match items {
        Items::Listed => {
            (view.listed(), view.kind.listing().map_or("item", |listing| listing.noun()).to_owned())
        }
        Items::Notifications => (methods.collect(), "notification".into()),
        Items::Progress => {
            (methods.filter(|method| *method == PROGRESS).collect(), "progress notification".into())
        }
    }
}

fn found(names: &[&str]) -> String {
    format!("found [{}]", excerpt(&listed(names, 30), 1000))
}

fn membership(view: &View, items: Items, operand: &Value, wanted: bool) -> Vec<Check> {
    let (mut names, noun) = names(view, items);
    names.dedup();
    let all: HashSet<&str> = names.iter().copied().collect();
    let check = |name: String| {
        let label = format!(
            "{} the {noun} {}",
            if wanted { "has" } else { "lacks" },
            shown::wanted_text(&name)
        );
        let near = || {
            did_you_mean(&name, names.iter().copied())
                .filter(|_| wanted)
                .map(|near| format!("; {near}"))
        };
        Check::unless(
            label,
            (all.contains(name.as_str()) != wanted)
                .then(|| found(&names) + &near().unwrap_or_default()),
        )
    };
    texts(operand).into_iter().map(check).collect()
}

fn count(view: &View, items: Items, bound: Bound, wanted: usize) -> Check {
    let (names, noun) = names(view, items);
    let (words, holds) = match bound {
        Bound::Exactly => ("exactly", names.len() == wanted),
        Bound::AtLeast => ("at least", names.len() >= wanted),
        Bound::AtMost => ("at most", names.len() <= wanted),
    };
    let which =
        || if items == Items::Listed { format!(": {}", found(&names)) } else { String::new() };
    Check::unless(
        format!("has {words} {}", crate::wording::count(wanted, &noun)),
        (!holds).then(|| format!("got {}{}", names.len(), which())),
    )
}
