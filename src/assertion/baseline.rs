//! What is checked of every reply, with nothing to write.

use serde_json::Value;

use super::evaluate::{PROGRESS, is_error};
use super::expectation::{Expectation, Test};
use super::{KnownTool, View};
use crate::outcome::{Check, Kind};
use crate::secrets::excerpt;

/// Whether the expectations ask for a JSON-RPC or HTTP error, so that one is a reply to check.
pub fn expects_error(expectations: &[Expectation]) -> bool {
    expectations.iter().any(|expectation| match expectation.test {
        Test::AnyError | Test::ErrorCode | Test::ErrorMessageContains => true,
        Test::HttpStatus => expectation.operand.as_u64().is_some_and(|status| status >= 300),
        _ => false,
    })
}

/// The standing checks that failed. `expectations` tell whether an error result was wanted.
pub fn standing_checks(
    view: &View,
    expectations: &[Expectation],
    tool: Option<&KnownTool>,
) -> Vec<Check> {
    let speaks_of_errors = expects_error(expectations)
        || expectations.iter().any(|expectation| expectation.test == Test::IsError);
    let failed = |label: &str, fault: Option<String>| fault.map(|fault| Check::fail(label, fault));
    let checks = [
        (view.is_error() && !speaks_of_errors).then(|| is_error(view, false)),
        failed("the result is well-formed", shape_fault(view)),
        failed(
            "the result fits the tool's outputSchema",
            tool.and_then(|tool| tool.output_fault(view)),
        ),
        failed("progress rises", progress_fault(view)),
    ];
    checks.into_iter().flatten().collect()
}

/// What clients would refuse in the result of a call, a resource or a prompt.
fn shape_fault(view: &View) -> Option<String> {
    let result = view.reply.result()?;
    let field = match view.kind {
        Kind::Call => "content",
        Kind::Resource => "contents",
        Kind::Prompt => "messages",
        _ => return None,
    };
    let Some(items) = result[field].as_array() else {
        return Some(format!("it has no `{field}` array: {}", excerpt(&result.to_string(), 300)));
    };
    if let Some(flag) = result.get("isError").filter(|flag| !flag.is_boolean()) {
        return Some(format!(
            "`isError` is {}, which is no boolean",
            excerpt(&flag.to_string(), 40)
        ));
    }
    if result["is_error"] == true && !view.is_error() {
        return Some("it has `is_error`, but clients read only `isError` and see a success".into());
    }
    // Any JSON value may stand there since 2026-07-28, whose results have a `resultType`.
    let structured = &result["structuredContent"];
    if !structured.is_null() && !structured.is_object() && result["resultType"].is_null() {
        return Some("`structuredContent` is no object, which it must be before 2026-07-28".into());
    }
    items.iter().enumerate().find_map(|(index, item)| {
        let fault = match view.kind {
            Kind::Resource => contents_fault(item),
            Kind::Prompt if item["role"] != "user" && item["role"] != "assistant" => {
                Some("has a `role` that is neither user nor assistant".into())
            }
            Kind::Prompt => block_fault(&item["content"]),
            _ => block_fault(item),
        };
        fault.map(|fault| format!("{field}[{index}] {fault}"))
    })
}

fn block_fault(block: &Value) -> Option<String> {
    let strings: &[&str] = match block["type"].as_str() {
        Some("text") => &["text"],
        Some("image" | "audio") => &["data", "mimeType"],
        Some("resource_link") => &["uri", "name"],
        Some("resource") => return contents_fault(&block["resource"]),
        Some(unknown) => return Some(format!("has the unknown type {:?}", excerpt(unknown, 60))),
        None => return Some("has no `type`".into()),
    };
    strings
        .iter()
        .find(|field| !block[field].is_string())
        .map(|field| format!("has no `{field}` string"))
        .or_else(|| strings.contains(&"data").then(|| base64_fault(block, "data")).flatten())
}

fn contents_fault(contents: &Value) -> Option<String> {
    if !contents["uri"].is_string() {
        return Some("has no `uri` string".into());
    }
    (!contents["text"].is_string() && !contents["blob"].is_string())
        .then(|| "has neither a `text` nor a `blob` string".into())
        .or_else(|| base64_fault(contents, "blob"))
}

/// As lenient as JavaScript's `atob`, by which the TypeScript SDK judges.
fn base64_fault(block: &Value, field: &str) -> Option<String> {
    let text = block[field].as_str()?;
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"+/ \t\r\n".contains(&byte);
    (!text.trim_end().trim_end_matches('=').bytes().all(fits))
        .then(|| format!("has a `{field}` that is not plain base64: {:?}", excerpt(text, 40)))
}

fn progress_fault(view: &View) -> Option<String> {
    let reports = view
        .reply
        .notifications
        .iter()
        .filter(|sent| sent.method == PROGRESS && !sent.params.is_null());
    let mut last: Option<(&Value, f64)> = None;
    for report in reports {
        let Some(now) = report.params["progress"].as_f64() else {
            return Some("a progress notification has no `progress` number".into());
        };
        // Each round of a request has its own token, and counts afresh.
        let token = &report.params["progressToken"];
        if let Some((_, before)) = last
            .replace((token, now))
            .filter(|(earlier, before)| *earlier == token && now <= *before)
        {
            return Some(format!("progress went from {before} to {now}"));
        }
    }
    None
}
