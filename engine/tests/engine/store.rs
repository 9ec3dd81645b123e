//! What a store does on either database.

use std::time::Duration;

use futures_util::future::join_all;
use holdline_engine::*;
use serde_json::{Value, json};

use crate::support::*;

const HOUR: Duration = Duration::from_hours(1);
const TWO_QUESTIONS: &str = "return [await ask('1'), await ask('2')]";

async fn refusal(address: &str) -> Error {
    Store::open(address).await.err().expect("a refusal")
}

#[tokio::test]
async fn stores_that_open_together_make_the_tables_once() {
    let database = Database::new().await;
    let stores = join_all((0..6).map(|_| database.open())).await;
    let records = join_all(stores.iter().zip(0..).map(async |(store, number)| {
        store.records("key").get_or_put("first", vec![number]).await.unwrap()
    }));
    let records = records.await;
    assert!(records.iter().all(|record| *record == records[0]), "{records:?}");
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let database = Database::new().await;
    database.open().await;
    let (postgres, sqlite) = ("UPDATE holdline SET format = 999", "PRAGMA user_version = 999");
    database.execute(if database.is_postgres() { postgres } else { sqlite }).await;
    assert_contains(refusal(&database.address).await, "newer release");
}

#[tokio::test]
async fn names_keep_every_character_and_are_in_the_order_of_their_bytes() {
    let database = Database::new().await;
    let store = database.open().await;
    let names = ["B", "_", "a", "a\0", "a\0\x02", "a\x01", "a\x01\x02", "a\x01\x03", "a\x02", "é"];
    for name in names.iter().rev() {
        store.records("name").put(name, None, name.as_bytes().into()).await.unwrap();
    }
    let listed = store.records("name").list("", 100).await.unwrap();
    assert_eq!(listed, names.map(|name| (name.to_string(), name.as_bytes().into())));
    let too_long = store.records("name").put(&"x".repeat(3000), None, vec![]).await;
    assert_eq!(too_long.unwrap_err().kind, ErrorKind::Invalid);
}

#[tokio::test]
async fn a_lease_has_one_owner_until_it_runs_out() {
    let database = Database::new().await;
    let (first, second) = (database.open().await, database.open().await);
    assert!(first.lease("inbox", "a", HOUR).await.unwrap());
    assert!(!second.lease("inbox", "b", HOUR).await.unwrap());
    assert!(second.lease("other", "b", HOUR).await.unwrap());
    assert!(first.lease("inbox", "a", Duration::ZERO).await.unwrap());

    let owners = ["b", "c", "d", "e"].map(|owner| first.lease("inbox", owner, HOUR));
    assert_eq!(join_all(owners).await.into_iter().filter(|won| *won.as_ref().unwrap()).count(), 1);
    assert!(!first.lease("inbox", "a", HOUR).await.unwrap());
}

#[tokio::test]
async fn one_write_that_fails_leaves_the_rest_of_its_group_alone() {
    let world = World::script(TWO_QUESTIONS).await;
    let names: Vec<_> = (0..20).map(|n| format!("item-{n}")).collect();
    for name in &names {
        let start = Start::tool("main").on(On::Item(name.clone()));
        world.engine.start(&world.project, start).await.unwrap();
    }
    let obstacles = "WITH RECURSIVE n(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM n WHERE n < 50)
        INSERT INTO entries SELECT id, 0, n, -9, state FROM items, n WHERE name = 'item-10' ON CONFLICT DO NOTHING";
    world.tamper(obstacles).await;
    let replies = join_all(names.iter().map(|name| world.engine.reply(name, Reply::text("a"))));
    for (name, reply) in names.iter().zip(replies.await) {
        assert_eq!(reply.is_ok_and(|update| update.sent() == ["2"]), name != "item-10", "{name}");
    }
}

#[tokio::test]
async fn a_waiting_run_goes_on_after_a_backup_and_a_copy_back() {
    let world = World::script(TWO_QUESTIONS).await;
    world.start().await;
    let large = "\0é".repeat(500_000);
    world.send(Reply::text(&large).id("first")).await;
    world.engine.store().records("key").put("k", Some(ITEM), vec![7]).await.unwrap();

    let file = world.folder.path().join("backup.db");
    world.engine.store().back_up(&file).await.unwrap();
    let database = Database::new().await;
    let copy = database.open().await;
    Store::open(&file).await.unwrap().copy_to(&copy).await.unwrap();

    assert_eq!(copy.records("key").get("k").await.unwrap().unwrap(), [7].as_slice());
    let engine = Engine::new(copy, world.options.clone());
    assert_eq!(engine.reply(ITEM, Reply::text("again").id("first")).await.unwrap().sent(), ["2"]);
    assert!(*engine.reply(ITEM, Reply::text("b")).await.unwrap().output() == json!([large, "b"]));
    let refused = world.engine.store().copy_to(engine.store()).await.unwrap_err();
    assert_eq!(refused.code, "store_not_empty");
}

#[tokio::test]
async fn a_copy_that_fails_at_either_end_leaves_nothing_behind() {
    for is_source_broken in [true, false] {
        let world = World::script(TWO_QUESTIONS).await;
        world.start().await;
        world.send(Reply::text("x".repeat(2 << 20)).id("first")).await;
        let database = Database::new().await;
        let copy = database.open().await;
        match is_source_broken {
            true => world.tamper("DROP TABLE records").await,
            false => database.execute("ALTER TABLE receipts DROP COLUMN data").await,
        };
        let failed = world.engine.store().copy_to(&copy).await.unwrap_err();
        assert_eq!(failed.kind, ErrorKind::Unavailable);
        assert_eq!(database.measure("SELECT count(*) FROM items").await, 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_busy_store_is_of_one_moment() {
    let world = World::script("for (let n = 0; ; n++) await ask(`${n}`)").await;
    world.start_with(Value::Null).await;
    let engine = world.engine.clone();
    let talk = tokio::spawn(async move {
        loop {
            engine.reply(ITEM, Reply::text("more")).await.unwrap();
        }
    });
    for number in 0..10 {
        let file = world.folder.path().join(format!("{number}.db"));
        world.engine.store().back_up(&file).await.unwrap();
        let backup = Engine::new(Store::open(&file).await.unwrap(), world.options.clone());
        assert!(backup.reply(ITEM, Reply::text("last")).await.unwrap().answered);
    }
    talk.abort();
}

#[tokio::test]
async fn a_wrong_url_is_refused_without_showing_its_password() {
    for (url, why) in [
        ("postgress://me:hunter2@localhost/db", "must begin with postgres://"),
        ("postgres://me:x@hunter2@localhost/db", "%40"),
        ("postgres://localhost/db?password=hunter2@x", "%40"),
        ("postgres://me:hunter2/db", "port"),
        ("postgres://me:hunter2@/db", "no host"),
        ("postgres://me:hunter2@localhost/db?sslmode=sure", "sslmode"),
        ("postgres://me:hunter2@localhost/db?sslrootcert=missing.pem", "root certificates"),
    ] {
        let refused = refusal(url).await;
        assert_contains(&refused, why);
        assert!(
            refused.kind == ErrorKind::Invalid && !refused.message.contains("hunter2"),
            "{url}"
        );
    }
}

#[tokio::test]
async fn pages_of_work_items_are_full_and_hold_no_run_that_has_no_item() {
    let world = World::script("return 1").await;
    let start = async |start| world.engine.start(&world.project, start).await.unwrap();
    for n in 0..7 {
        world.skip(Duration::from_secs(1));
        start(Start::tool("main").on(On::Item(n.to_string()))).await;
        start(Start { key: Some(n.to_string()), ..Start::tool("main").on(On::Nothing) }).await;
        if n % 3 == 0 {
            world.engine.close(&n.to_string()).await.unwrap();
        }
    }
    for (closed, expected) in [(None, "65 43 21 0"), (Some(false), "54 21"), (Some(true), "63 0")] {
        let (mut pages, mut after) = (Vec::<String>::new(), None::<String>);
        while pages.is_empty() || after.is_some() {
            let page = world.engine.items(closed, after.as_deref(), 2).await.unwrap();
            pages.push(page.data.into_iter().map(|item| item.id).collect());
            after = page.next;
        }
        assert_eq!(pages.join(" "), expected);
    }
}

#[tokio::test]
async fn warming_up_leaves_nothing_behind_and_loses_nothing() {
    let mut world = World::script(TWO_QUESTIONS).await;
    world.start().await;
    let revisions = "SELECT count(*) FROM revisions";
    let before = world.database.measure(revisions).await;
    world.engine.store().warm_up().await.unwrap();
    world.reply("a").await;
    assert_eq!(world.database.measure(revisions).await, before);
    world.restart().await;
    assert_eq!(world.reply("b").await.run().output, json!(["a", "b"]));
}

#[tokio::test]
async fn the_end_of_a_thread_is_counted_by_sender() {
    let source = "for (let n = 0; n < 3; n++) { for (let i = 0; i < 15; i++) await tell(`${n}`); await ask('?') }";
    let world = World::script(source).await;
    world.start().await;
    world.reply("a").await;
    world.reply("b").await;
    let all = world.engine.messages(ITEM, "EndUserConvo", None, 100).await.unwrap().data;
    let ids = |messages: &[Message]| messages.iter().map(|one| one.id.clone()).collect::<Vec<_>>();
    for (from, count, length) in [
        (Sender::Agent, 0, 0),
        (Sender::Agent, 17, 18),
        (Sender::Person, 1, 17),
        (Sender::Person, 2, 34),
        (Sender::Person, 3, 50),
    ] {
        let end = world.engine.last_messages(ITEM, "EndUserConvo", from, count).await.unwrap();
        assert_eq!(ids(&end), ids(&all[50 - length..]), "{from:?} {count}");
    }
}
