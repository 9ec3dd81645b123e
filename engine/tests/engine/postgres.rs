//! What only PostgreSQL does. These need the server of `scripts/postgres.sh`, and `--include-ignored`.

use std::time::Duration;

use holdline_engine::*;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::support::database::{connect, postgres_url};
use crate::support::*;

const TWO_QUESTIONS: &str = "return [await ask('1'), await ask('2')]";

fn url() -> reqwest::Url {
    postgres_url().expect("HOLDLINE_TEST_POSTGRES").parse().unwrap()
}

async fn address_with(change: impl FnOnce(&mut reqwest::Url)) -> String {
    let mut address = Database::new().await.address.parse().unwrap();
    change(&mut address);
    address.into()
}

async fn refusal(address: &str) -> String {
    let refused = Store::open(address).await.err().expect("a refusal").message;
    assert!(!refused.contains(url().password().unwrap()), "{refused}");
    refused
}

#[derive(Clone, Copy, PartialEq)]
enum Network {
    Sound,
    Cut,
    Silent,
}

/// An engine on the world's database, behind a relay that the test controls.
async fn behind_relay(world: &World) -> (Engine, watch::Sender<Network>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut address: reqwest::Url = world.database.address.parse().unwrap();
    let server = address.socket_addrs(|| None).unwrap()[0];
    address.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let (network, state) = watch::channel(Network::Sound);
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut state = state.clone();
            tokio::spawn(async move {
                let mut far = TcpStream::connect(server).await.unwrap();
                tokio::select! {
                    biased;
                    _ = state.wait_for(|state| *state != Network::Sound) => {}
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                }
                state.wait_for(|state| *state != Network::Silent).await.ok();
            });
        }
    });
    (Engine::new(Store::open(address.as_str()).await.unwrap(), world.options.clone()), network)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn calls_fail_while_the_server_is_away_and_work_once_it_is_back() {
    for outage in [Network::Cut, Network::Silent] {
        let world = World::script(TWO_QUESTIONS).await;
        let (engine, network) = behind_relay(&world).await;
        engine.start(&world.project, world.request(().into())).await.unwrap();
        let reply = || engine.reply(ITEM, Reply::text("a").id("a"));

        network.send_replace(outage);
        assert_eq!(reply().await.unwrap_err().kind, ErrorKind::Unavailable);
        let put = engine.store().records("key").put("k", None, vec![]).await;
        assert_eq!(put.unwrap_err().kind, ErrorKind::Unavailable);

        network.send_replace(Network::Sound);
        while reply().await.is_err() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert_eq!(world.said().await, ["agent: 1", "person: a", "agent: 2"]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_row_that_someone_keeps_locked_fails_only_its_own_item() {
    let world = World::script(TWO_QUESTIONS).await;
    world.start().await;
    let other =
        world.engine.start(&world.project, Start::tool("main")).await.unwrap().item.unwrap();
    let outsider = connect(&world.database.address).await;
    let lock = format!("BEGIN; SELECT FROM items WHERE name = '{ITEM}' FOR UPDATE");
    outsider.batch_execute(&lock).await.unwrap();

    let reply = |item| world.engine.reply(item, Reply::text("a"));
    let (locked, free) = tokio::join!(reply(ITEM), reply(&other));
    assert_contains(locked.unwrap_err(), "lock timeout");
    assert_eq!(free.unwrap().sent(), ["2"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_feed_hears_of_another_nodes_commit_without_polling() {
    let world = World::script("for (;;) await ask('?')").await;
    world.start().await;
    let mut feed = world.another_engine().await.feed(ITEM, 0).await.unwrap();
    feed.next().await.unwrap();
    // This is less than the time between polls, so one success in any number of tries is proof.
    let sooner = Duration::from_millis(800);
    for _ in 0..10 {
        let reply = async {
            tokio::time::sleep(sooner / 4).await;
            world.reply("a").await
        };
        match tokio::join!(tokio::time::timeout(sooner, feed.next()), reply).0 {
            Ok(moments) => return assert!(!moments.unwrap().is_empty()),
            Err(_) => drop(feed.next().await),
        }
    }
    panic!("the feed only ever polled");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_engine_keeps_the_servers_time() {
    let database = Database::new().await;
    let function = "CREATE FUNCTION clock_timestamp() RETURNS timestamptz
                    RETURN pg_catalog.clock_timestamp() - interval '1 day'";
    database.execute(function).await;
    let store = Store::open(format!("{}%2Cpg_catalog", database.address)).await.unwrap();
    let behind = Clock::default().now().since(Engine::new(store, Options::default()).clock().now());
    assert_eq!((behind.as_secs_f64() / 3600.0).round(), 24.0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_is_used_only_with_a_certificate_that_is_trusted_and_names_the_host() {
    let roots = format!("&sslrootcert={}", std::env::var("HOLDLINE_TEST_POSTGRES_CA").unwrap());
    let by_name = address_with(|url| url.set_host(Some("localhost")).unwrap()).await;
    let name = format!("tls{}", rand::random::<u32>());
    let _store =
        Store::open(format!("{by_name}{roots}&sslmode=verify-full&application_name={name}"))
            .await
            .unwrap();
    let ask = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = $1";
    assert!(
        connect(url().as_str()).await.query_one(ask, &[&name]).await.unwrap().get::<_, bool>(0)
    );

    assert_contains(refusal(&format!("{by_name}&sslmode=require")).await, "UnknownIssuer");
    let by_number = address_with(|_| ()).await;
    assert_contains(refusal(&format!("{by_number}{roots}")).await, "not valid for name");
    // A host by any other name is taken to be another machine, though this one is reached on loopback.
    let remote = address_with(|url| url.set_host(Some("db.test")).unwrap()).await;
    for mode in ["", "&sslmode=prefer"] {
        assert_contains(
            refusal(&format!("{remote}&hostaddr=127.0.0.1{mode}")).await,
            "certificate",
        );
    }
    Store::open(format!("{remote}&hostaddr=127.0.0.1&sslmode=disable")).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refusal_says_why() {
    let wrong = address_with(|url| url.set_username("nobody").unwrap()).await;
    assert_contains(refusal(&wrong).await, "password authentication failed");

    let taken = Database::new().await;
    taken.execute("CREATE TABLE items (price int)").await;
    assert_contains(refusal(&taken.address).await, "\"items\" already exists");
}
