//! Checks messages against the JSON schema that the protocol publishes, as the crate `debugserver-types` ships it.
//! `BPS_DAP_SCHEMA` can name the file of another version.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::{Value, json};

const URL: &str = "file:///protocol.json";

static DEFINITIONS: LazyLock<(Schemas, HashMap<String, SchemaIndex>)> = LazyLock::new(|| {
    let path = env::var_os("BPS_DAP_SCHEMA").map_or_else(shipped_schema, PathBuf::from);
    let schema: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    let names = Vec::from_iter(schema["definitions"].as_object().unwrap().keys().cloned());
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.add_resource(URL, schema).unwrap();
    let compile =
        |name: String| (name.clone(), compiler.compile(&format!("{URL}#/definitions/{name}"), &mut schemas).unwrap());
    let indexes = names.into_iter().map(compile).collect();
    (schemas, indexes)
});

fn shipped_schema() -> PathBuf {
    let arguments = ["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"];
    let output =
        Command::new(env!("CARGO")).args(arguments).current_dir(crate::sandbox::repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "debugserver-types").unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json")
}

/// What is wrong with a message from the adapter, if anything is.
pub fn violation(message: &Value) -> Option<String> {
    let capitalized = |name: &Value| name.as_str().map_or(String::new(), |name| name[..1].to_uppercase() + &name[1..]);
    let name = match message["type"].as_str() {
        Some("event") => capitalized(&message["event"]) + "Event",
        _ if message["success"] == false => "ErrorResponse".into(),
        _ => capitalized(&message["command"]) + "Response",
    };
    let (schemas, indexes) = &*DEFINITIONS;
    let Some(&index) = indexes.get(&name) else { return Some(format!("the protocol has no {name}")) };
    schemas.validate(message, index).err().map(|error| format!("{error:#}"))
}

#[test]
fn the_schema_refuses_what_the_protocol_does() {
    let stopped = |body| json!({ "seq": 1, "type": "event", "event": "stopped", "body": body });
    assert_eq!(violation(&stopped(json!({ "reason": "step" }))), None);
    assert!(violation(&stopped(json!({ "threadId": 1 }))).is_some());
    assert!(violation(&stopped(json!({ "reason": "step", "text": null }))).is_some());
}
