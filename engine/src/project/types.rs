//! What editors need to complete scripts and YAML files.

use std::fmt::Write;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::schema::CONVERSATION_FORMAT;
use super::settings::{Settings, send_tool_name};
use super::test_file::TestCase;
use super::{Fields, Manifest, Project, Tool};

impl Project {
    /// Declarations and schemas, as pairs of a file name and its text. Each script is a TypeScript
    /// project of its own, since `getInput` and `tools` differ from one to the next. `root` is the
    /// way from where the files go to the project's folder.
    pub fn editor_files(&self, root: &str) -> Vec<(String, String)> {
        let mut files = vec![
            ("globals.d.ts".into(), include_str!("globals.d.ts").into()),
            ("tools.d.ts".into(), self.tools().map(interfaces).collect()),
            ("holdline.schema.json".into(), schema_of::<Settings>()),
            ("tool.schema.json".into(), schema_of::<Manifest>()),
            ("test.schema.json".into(), schema_of::<Vec<TestCase>>()),
        ];
        let own_scripts = self
            .tools()
            .filter(|tool| tool.script.is_some() && self.content.tools.contains_key(&tool.name));
        let mut references = Vec::new();
        for tool in own_scripts {
            let (name, config) = (&tool.name, format!("tools/{}.json", tool.name));
            let options = json!({ "allowJs": true, "noEmit": true, "target": "esnext", "lib": ["esnext"], "types": [], "moduleDetection": "force" });
            let sources = [format!("{name}.d.ts"), format!("../{root}/tools/{name}.js")];
            references.push(json!({ "path": config }));
            files.push((
                config,
                format!("{:#}\n", json!({ "compilerOptions": options, "files": sources })),
            ));
            files.push((format!("tools/{name}.d.ts"), self.scope_of(tool)));
        }
        files.push((
            "tsconfig.json".into(),
            format!("{:#}\n", json!({ "files": [], "references": references })),
        ));
        files
    }

    fn scope_of(&self, tool: &Tool) -> String {
        let mut members = String::new();
        for name in &tool.manifest.uses {
            let (call, name) = (format!("ToolTypes[{name:?}]"), format!("{name:?}"));
            writeln!(
                members,
                "  {name}(input?: {call}[\"arguments\"]): Promise<{call}[\"output\"]>;"
            )
            .ok();
        }
        let mut conversations = Vec::new();
        for (input, field) in tool.manifest.inputs.conversations() {
            let only =
                self.conversations().keys().next().filter(|_| self.conversations().len() == 1);
            conversations.extend(
                [Some(input.as_str()), field.reference().or(only.map(String::as_str))]
                    .into_iter()
                    .flatten(),
            );
        }
        conversations.sort();
        conversations.dedup();
        for name in &conversations {
            writeln!(members, "  {}: SendTool;", send_tool_name(name)).ok();
        }
        let names = union(conversations.iter().map(|name| format!("{name:?}")));
        let own = format!("ToolTypes[{:?}]", tool.name);
        format!(
            "/// <reference path=\"../globals.d.ts\" />\n/// <reference path=\"../tools.d.ts\" />\n\n\
             declare function getInput(): {own}[\"input\"];\n\
             declare function getTypedInput(): {own}[\"typedInput\"];\n\
             declare function getConversationTranscript(name: {names}): TranscriptEntry[];\n\
             declare const tools: {{\n{members}}};\n"
        )
    }
}

fn schema_of<T: JsonSchema>() -> String {
    let schema: Schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    format!("{:#}\n", schema.as_value())
}

#[derive(Clone, Copy, PartialEq)]
enum View {
    /// What a caller gives.
    Arguments,
    /// What was checked and filled in.
    Checked,
    /// The same, with dates as `Date`.
    Typed,
}

fn interfaces(tool: &Tool) -> String {
    let input = |view| {
        if tool.takes_any_input { "any".into() } else { object(&tool.manifest.inputs, view) }
    };
    let output =
        tool.manifest.outputs.as_ref().map_or("any".into(), |fields| object(fields, View::Checked));
    let (arguments, checked, typed) =
        (input(View::Arguments), input(View::Checked), input(View::Typed));
    format!(
        "interface ToolTypes {{\n  {}{:?}: {{\n    arguments: {arguments};\n    input: {checked};\n    \
         typedInput: {typed};\n    output: {output};\n  }};\n}}\n",
        comment(tool.manifest.description.as_deref()),
        tool.name,
    )
}

fn object(fields: &Fields, view: View) -> String {
    let members = fields.0.iter().map(|(name, field)| {
        let null = if field.is_optional() || field.is_conversation() { " | null" } else { "" };
        member(name, &field.schema(), view == View::Arguments && !field.is_required(), view) + null
    });
    format!("{{ {} }}", members.collect::<Vec<_>>().join("; "))
}

fn member(name: &str, schema: &Value, may_be_absent: bool, view: View) -> String {
    let mark = if may_be_absent { "?" } else { "" };
    format!(
        "{}{name:?}{mark}: {}",
        comment(schema["description"].as_str()),
        typescript(schema, view)
    )
}

fn comment(text: Option<&str>) -> String {
    text.map(|text| format!("/** {} */ ", text.replace("*/", "* /"))).unwrap_or_default()
}

fn union(types: impl Iterator<Item = String>) -> String {
    types.reduce(|all, next| format!("{all} | {next}")).unwrap_or("never".into())
}

fn typescript(schema: &Value, view: View) -> String {
    if let Some(values) = schema["enum"].as_array() {
        return union(values.iter().map(Value::to_string));
    }
    if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return union(choices.iter().map(|choice| typescript(choice, view)));
    }
    let one = |name: &Value| match (name.as_str().unwrap_or_default(), schema["format"].as_str()) {
        ("string", Some("date" | "date-time")) if view == View::Typed => "Date".into(),
        ("string", Some(CONVERSATION_FORMAT)) => "Conversation".into(),
        ("object", Some("file")) => "Attachment".into(),
        ("integer", _) => "number".into(),
        (name @ ("string" | "number" | "boolean" | "null"), _) => name.into(),
        ("array", _) => format!("Array<{}>", typescript(&schema["items"], view)),
        ("object", _) => {
            let Some(properties) = schema["properties"].as_object() else {
                return "Record<string, any>".into();
            };
            let is_required = |name: &str| {
                schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name))
            };
            let members = properties
                .iter()
                .map(|(name, inner)| member(name, inner, !is_required(name), view));
            format!("{{ {} }}", members.collect::<Vec<_>>().join("; "))
        }
        _ => "any".into(),
    };
    schema["type"]
        .as_array()
        .map_or_else(|| one(&schema["type"]), |names| union(names.iter().map(one)))
}
