use reqwest::Method;
use serde_json::{Value, json};

use crate::server::*;
use crate::support::Folder;

impl Server {
    async fn save(&self, name: &str, tool: Value) -> Answer {
        send(self.request(Method::PUT, &format!("/v1/tools/{name}")).json(&tool)).await
    }

    async fn delete(&self, name: &str) -> Answer {
        send(self.request(Method::DELETE, &format!("/v1/tools/{name}"))).await
    }

    async fn output(&self, name: &str) -> Value {
        self.post(&format!("/v1/tools/{name}/runs"), json!({})).await.json()["run"]["output"].take()
    }

    /// Stopped, so that its store can be set up first.
    fn with_no_folder() -> Self {
        let mut server = Self::with(&[]);
        server.kill();
        std::fs::remove_dir_all(server.folder.path("tools")).unwrap();
        server
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path(name)).unwrap()
    }

    fn tool_files(&self) -> usize {
        std::fs::read_dir(self.folder.path("tools")).unwrap().count()
    }
}

#[tokio::test]
async fn a_saved_tool_is_deployed_at_once_reads_back_the_same_and_can_be_deleted() {
    let server = Server::with(&[]);
    let texts = [
        "no",
        "null",
        "1e3",
        "",
        " a",
        "a: b",
        "a #b",
        "two\nlines\n",
        "a\n b\n\n",
        "a\r\nb",
        "\0\u{85}é",
    ];
    let tool = json!({
        "description": "First line.\n\nLast line.",
        "inputs": { "texts": { "type": "array", "default": texts } },
        "code": "return getInput().texts",
        "tests": [{ "name": "gives them back", "input": { "texts": [[], {}, [[1.5]]] }, "output": [[], {}, [[1.5]]] }],
    });
    assert_eq!(server.save("echo", tool.clone()).await.status, 201);
    assert_eq!(server.output("echo").await, json!(texts));
    assert_eq!(server.get("/v1/tools/echo").await.json(), tool);
    assert!(
        server
            .file("tools/echo.yaml")
            .starts_with("description: |-\n  First line.\n\n  Last line.\ninputs:\n")
    );
    assert_eq!(server.post("/v1/tools/echo/tests/run", json!({})).await.json()["passed"], 1);
    assert_eq!(server.folder.run(&["check"]).code, Some(0));

    assert_eq!(server.delete("echo").await.status, 204);
    server.get("/v1/tools/echo").await.is_problem(404, "unknown_tool");
    assert_eq!(server.tool_files(), 1);
}

#[tokio::test]
async fn the_conversation_format_is_stored_as_a_uri_and_comments_are_kept() {
    let server = Server::with(&[]);
    let inputs = json!({ "Convo": { "type": "string", "format": "conversation" }, "format": "conversation" });
    let saved = server.save("a", json!({ "inputs": inputs, "code": "" })).await.json();
    assert_eq!(saved["inputs"]["Convo"]["format"], "conversation-uri");
    assert_eq!(saved["inputs"]["format"], "conversation");
    assert!(server.file("tools/a.yaml").contains("format: conversation-uri"));

    let manifest = "# Why.\ninputs: { Convo: { format: conversation } }\n";
    let mut tool = server.save("a", json!({ "manifest": manifest, "code": "" })).await.json();
    tool["code"] = "return 2".into();
    server.save("a", tool).await.json();
    assert_eq!(server.file("tools/a.yaml"), manifest.replace("conversation", "conversation-uri"));
}

#[tokio::test]
async fn a_faulty_save_is_refused_with_its_line_and_the_old_tool_stays() {
    let server = Server::with(&[("tools/a.js", "return 1")]);
    for (tool, cause) in [
        (json!({ "code": "\n\nreturn (" }), "tools/a.js:3"),
        (json!({ "code": "", "descripton": "x" }), "tools/a.yaml:1"),
        (json!({ "code": "", "uses": ["nothing"] }), "no tool `nothing`"),
        (json!({ "code": "", "tests": [{ "name": "t", "outptu": 1 }] }), "tools/a.test.yaml:2"),
        (json!({ "code": "", "limits": { "cpu": "1h" } }), "may only lower"),
        (json!({ "code": "", "secrets": ["HOME"] }), "secrets"),
        (json!({ "http": { "url": "http://127.0.0.1/${HOME}" } }), "not listed under `secrets`"),
    ] {
        let refused = server.save("a", tool).await;
        refused.is_problem(422, "invalid_definition");
        assert!(refused.text.contains(cause), "{refused:?}");
    }
    for name in ["..%2Fholdline", "a%2Fb", "a.test", ".hidden", "a%00"] {
        server.save(name, json!({ "code": "" })).await.is_problem(400, "invalid_request");
    }
    assert_eq!((server.output("a").await, server.tool_files()), (json!(1), 2));
}

#[tokio::test]
async fn a_stale_edit_is_refused_whether_the_other_was_a_save_or_by_hand() {
    let server = Server::with(&[("tools/a.js", "return 0")]);
    let etag = async || server.get("/v1/tools/a").await.headers["etag"].clone();
    let edit = |method, etag, code: &str| {
        send(
            server
                .request(method, "/v1/tools/a")
                .header("if-match", etag)
                .json(&json!({ "code": code })),
        )
    };
    let read = etag().await;
    let (one, other) = tokio::join!(
        edit(Method::PUT, read.clone(), "return 1"),
        edit(Method::PUT, read, "return 2")
    );
    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (200, 412));

    let read = etag().await;
    server.folder.write("tools/a.test.yaml", "# by hand");
    edit(Method::PUT, read.clone(), "return 3").await.is_problem(412, "stale_edit");
    edit(Method::DELETE, read, "").await.is_problem(412, "stale_edit");
    edit(Method::PUT, etag().await, "return 3").await.json();
    assert_eq!(server.file("tools/a.test.yaml"), "# by hand");
}

#[tokio::test]
async fn a_secret_goes_only_to_hosts_that_the_files_already_send_it_to() {
    let server = Server::with(&[
        ("holdline.yaml", "secrets: [TOKEN, BASE, UNUSED]"),
        (
            "tools/a.yaml",
            "http: { url: 'https://api.test/a', headers: { authorization: '${TOKEN}' } }",
        ),
        ("tools/b.yaml", "http: { url: '${BASE}/b' }"),
    ]);
    for name in ["a", "new"] {
        for http in [
            json!({ "url": "https://other.test/?t=${TOKEN}" }),
            json!({ "url": "http://api.test/a", "headers": { "x": "${TOKEN}" } }),
            json!({ "url": "https://api.test@other.test/", "body": { "deep": ["${TOKEN}"] } }),
            json!({ "url": "https://api.test/a", "headers": { "Host": "other.test", "x": "${TOKEN}" } }),
            json!({ "url": "https://api.test/${UNUSED}" }),
            json!({ "url": "${BASE}.other.test/b" }),
        ] {
            server.save(name, json!({ "http": http })).await.is_problem(403, "secret_not_allowed");
        }
    }
    for url in ["https://api.test/more?t=${TOKEN}", "${BASE}/more", "https://other.test/"] {
        server.save("new", json!({ "http": { "url": url } })).await.json();
    }
}

#[tokio::test]
async fn a_tool_that_a_tool_or_a_step_uses_is_not_deleted() {
    let server = Server::with(&[
        ("holdline.yaml", "steps: [{ name: first, tool: survey }]"),
        ("tools/a.js", ""),
        ("tools/b.js", ""),
        ("tools/b.yaml", "uses: [a]"),
    ]);
    server.delete("a").await.is_problem(409, "tool_in_use");
    server.delete("survey").await.is_problem(409, "tool_in_use");
    assert_eq!([server.delete("b").await.status, server.delete("a").await.status], [204; 2]);
}

#[tokio::test]
async fn a_run_key_has_no_builder() {
    let server = Server::with(&[]);
    let key = server.folder.json(&["keys", "create"])["key"].take();
    let edits =
        [Method::GET, Method::PUT, Method::DELETE].map(|method| (method, "/v1/tools/survey"));
    for (method, path) in edits.into_iter().chain([(Method::GET, "/v1/tools/survey/versions")]) {
        let request = server.anonymous(method, path).bearer_auth(key.as_str().unwrap());
        send(request.json(&json!({ "code": "" }))).await.is_problem(403, "forbidden");
    }
}

#[tokio::test]
async fn a_save_that_a_crash_cut_short_is_finished_before_the_folder_is_deployed() {
    let mut server = Server::with(&[("tools/a.js", "return 'old'")]);
    server.kill();
    let (code, manifest) = ("return getInput().word", "inputs: { word: { default: new } }");
    server.folder.write("tools/a.js", code);
    server.folder.write("tools/.a.yaml.new", manifest);
    server.folder.write(
        ".holdline-save.json",
        &json!(["a", { "code": code, "manifest": manifest }]).to_string(),
    );
    server.start_again();
    assert_eq!(server.output("a").await, "new");
}

#[tokio::test]
async fn a_node_with_no_folder_edits_and_tests_what_was_deployed_to_the_store() {
    let mut server = Server::with_no_folder();
    let author = Folder::with(&[
        ("app/holdline.yaml", "imports: [{ from: ../library, tools: [seven] }]"),
        ("app/tools/a.js", "return await tools.seven()"),
        ("app/tools/a.yaml", "uses: [seven]"),
        ("app/tools/a.test.yaml", "- { name: is seven, output: 7 }"),
        ("library/holdline.yaml", "exports: [seven]"),
        ("library/tools/seven.js", "return 7"),
    ]);
    author.json(&[
        "deploy",
        "--project",
        "app",
        "--db",
        server.folder.path(".holdline/state.db").to_str().unwrap(),
    ]);
    drop(author);
    server.start_again();
    assert_eq!(server.post("/v1/tools/a/tests/run", json!({})).await.json()["passed"], 1);
    server.get("/v1/tools/seven").await.is_problem(409, "not_editable");

    let (a, b) = tokio::join!(
        server.save("a", json!({ "uses": ["seven"], "code": "return 1 + await tools.seven()" })),
        server.save("b", json!({ "code": "return 'b'" })),
    );
    assert_eq!([a.status, b.status], [200, 201]);
    server.kill();
    server.start_again();
    assert_eq!([server.output("a").await, server.output("b").await], [json!(8), json!("b")]);
    assert_eq!(server.post("/v1/tools/a/tests/run", json!({})).await.json()["failed"], 1);
    assert!(!server.folder.path("tools").exists());
}

#[tokio::test]
async fn what_a_save_or_a_delete_replaced_can_be_put_back() {
    let files = [
        ("tools/a.js", "return 'by hand'"),
        ("tools/a.yaml", "# Why.\ninputs: {}\n"),
        ("tools/a-b.js", ""),
        ("tools/b.js", ""),
    ];
    let server = Server::with(&files);
    for name in ["a", "a", "a-b", "b"] {
        server.save(name, json!({ "code": "return 'saved'", "tests": "# Soon." })).await.json();
    }
    server.folder.write("tools/a.js", "return 'by hand again'");
    assert_eq!(server.delete("a").await.status, 204);

    let newest = server.get("/v1/tools/a/versions?limit=2").await.json();
    let rest = format!("/v1/tools/a/versions?after={}", newest["next"].as_str().unwrap());
    let rest = server.get(&rest).await.json();
    let code = |page: &Value| -> Value {
        let versions = page["data"].as_array().unwrap().iter();
        versions.map(|version| version["definition"]["code"].clone()).collect()
    };
    assert_eq!(code(&newest), json!(["return 'by hand again'", "return 'saved'"]));
    assert_eq!((code(&rest), &rest["next"]), (json!(["return 'by hand'"]), &Value::Null));

    server.save("a", newest["data"][0]["definition"].clone()).await.json();
    let restored = server.save("a", rest["data"][0]["definition"].clone()).await;
    assert_eq!(restored.headers["etag"], rest["data"][0]["etag"].to_string());
    assert!(files[..2].iter().all(|(name, text)| server.file(name) == *text));
    server.get("/v1/tools/nothing/versions").await.is_problem(404, "unknown_tool");
    assert_eq!(server.get("/v1/tools/survey/versions").await.json()["data"], json!([]));
}

#[tokio::test]
async fn an_edit_in_the_store_can_be_put_back_after_a_deploy_replaced_it() {
    let mut server = Server::with_no_folder();
    let author = Folder::with(&[
        ("holdline.yaml", "steps: [{ name: only, tool: a }]"),
        ("tools/a.js", "return 'deployed'"),
    ]);
    let database = server.folder.path(".holdline/state.db");
    // Going through the steps deploys them.
    author.json(&["run", "--db", database.to_str().unwrap()]);
    server.start_again();
    server.save("a", json!({ "code": "return 'edited'" })).await.json();
    author.json(&["deploy", "--db", database.to_str().unwrap()]);
    assert_eq!(server.get("/v1/tools/a").await.json()["code"], "return 'deployed'");

    let versions = server.get("/v1/tools/a/versions").await.json();
    server.save("a", versions["data"][0]["definition"].clone()).await.json();
    assert_eq!(server.output("a").await, "edited");
}

#[tokio::test]
async fn edits_in_the_store_never_undo_the_deploy_of_another_nodes_folder() {
    let (author, mut editor) = (Server::with(&[]), Server::with_no_folder());
    let store = editor.folder.path(".holdline");
    std::fs::remove_dir_all(&store).unwrap();
    std::os::unix::fs::symlink(author.folder.path(".holdline"), store).unwrap();
    editor.start_again();

    let edits = async {
        for n in 0.. {
            editor.save("busy", json!({ "code": format!("return {n}") })).await;
        }
    };
    let deploys = async {
        let exists = |tool: &Answer| tool.status == 200;
        editor.eventually("/v1/tools/busy", exists).await;
        author.folder.write("tools/written.js", "return 1");
        editor.eventually("/v1/tools/written", exists).await;
        editor.eventually("/v1/tools/busy", exists).await;
        assert_eq!(author.save("saved", json!({ "code": "return 1" })).await.status, 201);
        editor.eventually("/v1/tools/busy", exists).await;
        editor.eventually("/v1/tools/saved", exists).await;
    };
    tokio::select!(() = edits => {}, () = deploys => {});
}
