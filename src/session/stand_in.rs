//! The messages that rmcp gets in place of the server's own, so that it never has to judge one.

use rmcp::model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult};
use serde_json::{Value, json};

use crate::mcp::{Answer, RpcError};

/// The method of a stand-in request whose `params` are the answer to give.
pub const ANSWER_METHOD: &str = "mcpcanary/answer";

/// The stand-in for a reply to `method`; `None` stands for one that could not be read.
pub fn reply(id: i64, method: &str, answer: Option<&Answer>, is_modern: bool) -> Value {
    let result = match (method, answer) {
        ("initialize", Some(Answer::Result(result))) => json!({
            "protocolVersion": result["protocolVersion"].as_str().unwrap_or_default(),
            "capabilities": {},
            "serverInfo": { "name": "", "version": "" },
        }),
        ("server/discover", Some(Answer::Result(result))) => json!({
            "resultType": "complete",
            "supportedVersions": strings(&result["supportedVersions"]),
            "capabilities": {},
            "ttlMs": 0,
            "cacheScope": "private",
        }),
        ("initialize" | "server/discover", answer) => {
            // rmcp reads the code and data to try another revision.
            let (code, data) = match answer {
                Some(Answer::Error(error)) => (i32::try_from(error.code).unwrap_or(0), &error.data),
                _ => (0, &Value::Null),
            };
            return json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": "", "data": data } });
        }
        // rmcp learns which arguments travel as `Mcp-Param-*` headers only from this list.
        ("tools/list", Some(Answer::Result(result))) if is_modern => {
            let tools = result["tools"].as_array().into_iter().flatten();
            let usable =
                tools.filter(|tool| tool["name"].is_string() && tool["inputSchema"].is_object());
            let brief =
                |tool: &Value| json!({ "name": tool["name"], "inputSchema": tool["inputSchema"] });
            json!({ "tools": usable.map(brief).collect::<Vec<_>>() })
        }
        _ => return id.into(),
    };
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

pub fn ping(id: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "ping" })
}

pub fn question(id: Value, answer: Result<Value, RpcError>) -> Value {
    let params = match answer {
        Ok(result) => json!({ "result": result }),
        Err(error) => json!({ "code": error.code, "message": error.message }),
    };
    json!({ "jsonrpc": "2.0", "id": id, "method": ANSWER_METHOD, "params": params })
}

/// A bare id is an empty result: the usual case, and far cheaper than decoding one.
pub fn typed(stand_in: Value) -> Option<ServerJsonRpcMessage> {
    match stand_in.as_i64() {
        Some(id) => Some(JsonRpcMessage::response(ServerResult::empty(()), RequestId::Number(id))),
        None => serde_json::from_value(stand_in).ok(),
    }
}

pub fn text(stand_in: Value) -> String {
    match stand_in.as_i64() {
        Some(id) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#),
        None => stand_in.to_string(),
    }
}
