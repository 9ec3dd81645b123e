//! What must hold however the faults fell. Each failure begins with the property that it breaks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use holdline_engine::*;

use crate::World;
use crate::people::{Person, Told};

async fn outermost_run(observer: &Engine, person: &Person) -> RunDetail {
    let filter = RunFilter { item: Some(person.item.clone()), ..RunFilter::default() };
    let mut runs = observer.runs(&filter, None, 10).await.unwrap().data;
    assert!(runs.len() < 2, "doubled: one start made {} runs", runs.len());
    runs.pop().expect("lost: a run whose start was acknowledged")
}

/// After a long calm, a run has ended or needs a person. If it needs one, it is returned.
pub async fn is_not_stuck(observer: &Engine, person: &Person) -> Option<Run> {
    let detail = outermost_run(observer, person).await;
    let needs_person = match detail.run.status {
        Status::Completed | Status::Cancelled => return None,
        Status::Failed => panic!("a run failed: {detail:?}"),
        Status::Running => false,
        Status::Waiting => !detail.waiting_for.is_empty() && detail.wakes_at.is_none(),
        Status::Held => detail.run.error.as_ref().unwrap().code == "attempts_died",
    };
    assert!(needs_person, "stuck: {detail:?}");
    Some(detail.run)
}

#[track_caller]
fn each_once<T: Ord + Debug>(what: &str, all: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let mut seen = BTreeSet::new();
    for one in all {
        assert!(!seen.contains(&one), "doubled: {what} {one:?}");
        seen.insert(one);
    }
    seen
}

/// Holds what a person was told to the item's history, once its run has ended.
pub async fn check_history(observer: &Engine, world: &World, person: &Person) {
    let run = outermost_run(observer, person).await.run;
    let timeline = observer.timeline(&person.item, 0, u32::MAX).await.unwrap();
    let (mut messages, mut logged, mut inputs, mut ended) =
        (vec![], vec![], BTreeMap::new(), BTreeSet::new());
    for moment in &timeline {
        let is_after_end = moment.run.as_ref().is_some_and(|run| ended.contains(run));
        assert!(!is_after_end, "undone: a run went on after its end: {moment:?}");
        match &moment.what {
            Happened::Message { message } => messages.push((message, moment.run.is_some())),
            Happened::Log { text, .. } => logged.push(text.as_str()),
            Happened::Started { input, .. } => {
                inputs.extend(moment.run.clone().map(|run| (run, input)))
            }
            Happened::Ended { .. } => ended.extend(moment.run.clone()),
            _ => {}
        }
    }
    assert!(inputs.keys().eq(&ended), "stuck: a run outlived its caller: {timeline:#?}");

    let stored =
        each_once("the message", messages.iter().map(|(message, _)| message.body.as_str()));
    let taken = each_once("the answer", logged);
    let answers =
        messages.iter().filter(|(message, has_run)| *has_run && message.from == Sender::Person);
    let answers: BTreeSet<_> = answers.map(|(message, _)| message.body.as_str()).collect();
    if run.status == Status::Completed {
        assert_eq!(taken, answers, "lost: an answer that its script was never given");
        let output = run.output.as_array().unwrap().iter().map(|answer| answer.as_str().unwrap());
        assert_eq!(each_once("the output", output), answers, "lost: an answer on resuming");
    }

    for Told { message, update } in person.told.lock().unwrap().iter() {
        if let Some(message) = message.as_deref() {
            assert!(stored.contains(message), "lost: the acknowledged message {message}");
            assert!(!update.answered || answers.contains(message), "lost: the answer {message}");
        }
        for sent in &update.messages {
            let is_kept =
                messages.iter().any(|(kept, _)| (&kept.id, &kept.body) == (&sent.id, &sent.body));
            assert!(is_kept, "lost: a message that the person was shown: {sent:?}");
        }
        if let Some(seen) = update.run.as_ref().filter(|seen| seen.status.has_ended()) {
            let end = |run: &Run| (run.id.clone(), run.status, run.output.clone());
            assert_eq!(end(seen), end(&run), "undone: an end that the person was told of");
        }
    }

    let calls = world.calls.lock().unwrap();
    let prefix = format!("{}.", person.item);
    for call in
        calls.iter().filter(|call| call.input["label"].as_str().unwrap().starts_with(&prefix))
    {
        let recorded = inputs.get(&call.key).copied();
        assert_eq!(
            recorded,
            Some(&call.input),
            "doubled: a call left under a key that is not its own"
        );
    }
}
