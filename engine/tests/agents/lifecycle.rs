//! `autoFinishAfter` and `retainFor`.

use std::time::Duration;

use crate::mock::*;
use crate::support::*;

const DAY: Duration = Duration::from_hours(24);

#[tokio::test]
async fn an_inactive_item_is_closed_and_later_erased_whole() {
    let settings = format!(
        "autoFinishAfter: 30d\nretainFor: 10d\nproperties: {{ EndUserConvo: {{ type: conversation, closedReply: Closed. }} }}\n{WORK}"
    );
    let model = Model::start([conclude("waitForReply"), ask("More?")]).await;
    let world = model.world(&settings, &[]).await;
    world.begin().await;
    world.advance(DAY * 29).await;
    let asked = world.reply("Still here").await;
    world.advance(DAY * 29).await;
    assert!(!world.is_closed().await, "a message counts as activity");

    world.advance(DAY).await;
    assert!(world.is_closed().await);
    assert_eq!(world.run(&asked).await.status, holdline_engine::Status::Cancelled);
    world.advance(DAY * 9).await;
    assert_eq!(world.reply("Hello?").await.sent(), ["Closed."]);

    world.advance(DAY).await;
    assert_eq!(world.engine.item(ITEM).await.unwrap_err().code, "unknown_item");
    assert_eq!(
        (world.database.measure("SELECT count(*) FROM entries").await, model.count()),
        (0, 2)
    );
}

#[tokio::test]
async fn without_those_settings_an_item_stays() {
    let model = Model::start([conclude("waitForReply"), conclude("finish")]).await;
    let world = model.world(WORK, &[]).await;
    world.begin().await;
    world.advance(DAY * 9999).await;
    assert!(!world.is_closed().await);
    world.reply("Back").await;
    world.advance(DAY * 9999).await;
    assert!(world.is_closed().await);
}
