use holdline_engine::testing::Suite;
use holdline_engine::*;
use serde_json::json;

use crate::support::*;

async fn problems(files: &[(&str, &str)]) -> Vec<String> {
    let checked = Suite::check(&loader(), folder(files)).await.unwrap();
    checked.err().unwrap_or_default().0.iter().map(Problem::to_string).collect()
}

#[tokio::test]
async fn every_fault_is_reported_at_once_with_its_line_and_a_suggestion() {
    let files = [
        (
            "holdline.yaml",
            "timezone: UTC\nlimits:\n  cpu: 5 secs please\nproperties:\n  Chat:\n    type: conversation\n    disableReply: true\nimports:\n  - { from: lib, tools: [helpr] }",
        ),
        ("lib/holdline.yaml", "exports: [helper]"),
        ("lib/tools/helper.js", ""),
        ("tools/a.js", "\nlet = ;"),
        (
            "tools/a.yaml",
            "inputs:\n  n: nubmer\n  c: { reference: chat }\n  d:\n    type: date\n    optinal: true\nuses:\n  - a\n  - bb\nlimits: { memory: 1GiB }\nouputs: {}",
        ),
        (
            "tools/a.test.yaml",
            "- name: x\n  output: { $contain: 1 }\n  conversation:\n    - advance: soon\n    - expct: hi",
        ),
        (
            "tools/b.yaml",
            "inputs: { id: text }\nhttp:\n  url: https://{id}.example.com/{idd}\n  headers: { A: '${KEY}' }",
        ),
    ];
    let expected = [
        ("holdline.yaml:1:", "did you mean `timeZone`"),
        ("holdline.yaml:3:", "not a duration"),
        ("holdline.yaml:7:", "did you mean `disableReplies`"),
        ("holdline.yaml:9:", "did you mean `helper`"),
        ("tools/a.js:2:", "SyntaxError"),
        ("tools/a.test.yaml:2:", "did you mean `$contains`"),
        ("tools/a.test.yaml:4:", "not a duration"),
        ("tools/a.test.yaml:5:", "did you mean `expect`"),
        ("tools/a.yaml:2:", "did you mean `number`"),
        ("tools/a.yaml:3:", "did you mean `Chat`"),
        ("tools/a.yaml:6:", "did you mean `optional`"),
        ("tools/a.yaml:9:", "did you mean `b`"),
        ("tools/a.yaml:10:", "may only lower"),
        ("tools/a.yaml:11:", "did you mean `outputs`"),
        ("tools/b.yaml:3:", "did you mean `id`"),
        ("tools/b.yaml:3:", "host"),
        ("tools/b.yaml:4:", "`secrets`"),
    ];
    let found = problems(&files).await;
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (problem, (place, cause)) in found.iter().zip(expected) {
        assert!(
            problem.starts_with(place) && problem.contains(cause),
            "expected {place} {cause}, found {problem}"
        );
    }
}

#[tokio::test]
async fn hostile_or_ambiguous_definitions_are_refused() {
    let bomb: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let cycle = [
        ("holdline.yaml", "imports: [{ from: b, tools: [] }]"),
        ("b/holdline.yaml", "imports: [{ from: .., tools: [] }]"),
    ];
    let manifest = |text| [("tools/a.js", ""), ("tools/a.yaml", text)];
    for (files, cause) in [
        (&[("holdline.yaml", &*format!("a0: &a0 x\n{bomb}"))][..], "aliases"),
        (&[("holdline.yaml", &*format!("a: {}", "[".repeat(100_000)))], "holdline.yaml:1"),
        (&cycle, "cycle"),
        (&[("holdline.yaml", "exports: []\nexports: []")], "given twice"),
        (&[("holdline.yaml", "timeZone: Europe/Pariss")], "Europe/Paris"),
        (
            &[("holdline.yaml", "properties: { A b: conversation, a_b: conversation }")],
            "add_message_to_a_b",
        ),
        (&[("tools/a.yml", "")], ".yaml"),
        (&[("tools/a.js", ""), ("tools/a.YAML", "")], "a.YAML: rename this file to end in .yaml"),
        (&[("tests/a.test.yml", "")], "a.test.yml: rename this file to end in .yaml"),
        (&[("holdline.yaml", "retainFor: 6m")], "minutes, not months"),
        (&[("holdline.yaml", "limits: { <<: 1 }")], "`<<` takes a map"),
        (&[("tools/a.yaml", "description: nothing")], "does nothing"),
        (&manifest("description:\u{a0}Hi\ninputs: {}"), "Line 1 has a no-break space"),
        (
            &manifest("inputs:\n  a:\n  \u{a0}\u{a0}type: text"),
            "a.yaml:3: this line has a no-break",
        ),
        (&manifest("inputs: { a: { $ref: 'file:///a.json' } }"), "not a valid JSON Schema"),
        (&manifest("inputs: { a: { type: integer, default: many } }"), "default"),
    ] {
        assert_contains(problems(files).await.join("\n"), cause);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_revision() {
    let files = [
        ("holdline.yaml", "properties:\n  Café: conversation\n"),
        ("tools/é.yaml", "description: |\n  a\n  b\nuses: []\n"),
        ("tools/é.js", "return `a\nb`\n"),
    ];
    let revision = |name: &str, save: fn(&str) -> String| {
        let root = folder(&[]);
        let project = root.path().join(name);
        std::fs::create_dir_all(project.join("tools")).unwrap();
        files
            .iter()
            .for_each(|(file, text)| std::fs::write(project.join(file), save(text)).unwrap());
        loader().folder(project).unwrap().revision().clone()
    };
    assert_eq!(
        revision("clean", str::to_owned),
        revision("Mes outils à moi", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")))
    );
}

#[tokio::test]
async fn a_retention_that_can_mean_only_one_thing_is_taken() {
    for span in ["6min", "1h 30m", "500ms", "180d"] {
        assert_eq!(problems(&[("holdline.yaml", &format!("retainFor: {span}"))]).await, [""; 0]);
    }
}

#[test]
fn a_script_cannot_take_the_name_of_a_rust_function() {
    let functions = Functions::default().with("a", async |_| Ok(json!(1)));
    let loaded = Loader { functions, ..loader() }.folder(folder(&[("tools/a.js", "")]));
    assert_contains(loaded.unwrap_err(), "tools/a.js: `a` can be only one of");
}

fn with_manifest(manifest: &str) -> [(&str, &str); 2] {
    [
        ("tools/main.js", "return getTypedInput().a.from.getFullYear()"),
        ("tools/main.yaml", manifest),
    ]
}

fn field_schemas(manifest: &str) -> serde_json::Value {
    let project = loader().folder(folder(&with_manifest(manifest))).unwrap();
    project.tool("main").unwrap().manifest.inputs.schema()["properties"].take()
}

#[test]
fn a_merge_key_adds_the_keys_that_a_map_does_not_have() {
    let fields = field_schemas(
        "inputs:\n  a: &a { type: integer, maximum: 5 }\n  b: { maximum: 9, <<: [*a, { minimum: 1, type: text }] }\n  '<<': text",
    );
    assert_eq!(fields["b"], json!({ "type": "integer", "minimum": 1, "maximum": 9 }));
    assert_eq!(fields["<<"], json!({ "type": "string" }));
}

#[tokio::test]
async fn a_field_with_references_is_the_same_as_one_that_is_written_out() {
    let manifest = "inputs: { a: { $defs: { a day: date, count: integer }, type: object, properties: {
        from: { $ref: '#/$defs/a%20day', title: From }, n: { $ref: '#/$defs/count', maximum: 3 } } } }";
    assert_eq!(
        field_schemas(manifest)["a"]["properties"],
        json!({
            "from": { "type": "string", "format": "date", "title": "From" },
            "n": { "maximum": 3, "allOf": [{ "type": "integer" }] },
        })
    );
    let world = World::new(&with_manifest(manifest)).await;
    assert_eq!(world.start_with(json!({ "a": { "from": "2031-06-01" } })).await.output(), 2031);
}

#[test]
fn a_field_may_refer_to_itself() {
    let tree = "inputs: { a: { type: array, items: { $ref: '#' }, default: DEFAULT } }";
    let load = |default| loader().folder(folder(&with_manifest(&tree.replace("DEFAULT", default))));
    assert!(load("[[[]]]").is_ok());
    assert_contains(load("[[[1]]]").unwrap_err(), "default.0.0.0");
}

#[test]
fn a_field_that_refers_to_itself_means_the_same_in_the_whole_schema() {
    let manifest = "inputs:
      a/b c: { type: array, items: { $ref: '#' } }
      list: { optional: true, $ref: '#/$defs/cell', $defs: { cell: {
        type: object, properties: { head: integer, tail: { $ref: '#/$defs/cell' } } } } }
      named: { optional: true, $id: 'urn:tree', type: array, items: { $ref: '#' } }";
    let whole =
        jsonschema::validator_for(&json!({ "properties": field_schemas(manifest) })).unwrap();
    let list = |head| json!({ "head": 1, "tail": { "head": head } });
    assert!(whole.is_valid(&json!({ "a/b c": [[[]]], "list": list(json!(2)), "named": [[]] })));
    for wrong in [
        json!({ "a/b c": [[1]] }),
        json!({ "list": list(json!("two")) }),
        json!({ "named": [[1]] }),
    ] {
        assert!(!whole.is_valid(&wrong), "{wrong}");
    }
}
