//! `list`, `show` and `cancel`.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};
use holdline_engine::{
    Engine, ErrorKind, Happened, Moment, RunDetail, RunFilter, Sender, Status, Time, excerpt,
};
use serde_json::json;

use crate::Exit;
use crate::args::{ListArgs, Shared, ShowArgs};
use crate::output::{self, AGENT, BOLD, DIM, NOTICE, out, plain, status_style, styled};

pub async fn list(shared: &Shared, args: ListArgs) -> Result<Exit> {
    let (mut runs, mut has_more) = (vec![], false);
    if shared.has_database() {
        let filter = RunFilter { status: args.status, tool: args.tool, item: None };
        let page = shared.engine().await?.runs(&filter, None, args.limit).await?;
        (runs, has_more) = (page.data, page.next.is_some());
    }
    if shared.json {
        output::json(&runs);
    } else if runs.is_empty() {
        out("There are no runs.");
    } else {
        print_table(&runs);
    }
    if has_more {
        output::err(styled(
            DIM,
            format!("These are the newest {}; --limit lists more.", args.limit),
        ));
    }
    Ok(Exit::Fine)
}

fn print_table(runs: &[RunDetail]) {
    let heading = ["ITEM", "RUN", "TOOL", "STATUS", "STARTED", "NOW"].map(String::from);
    let row = |detail: &RunDetail| {
        let (run, item) = (&detail.run, detail.item.clone().unwrap_or("-".into()));
        let now = excerpt(&detail.standing(), 70).replace('\n', " ");
        [
            item,
            run.id.clone(),
            run.tool.clone(),
            run.status.to_string(),
            clock(detail.started_at),
            now,
        ]
    };
    let rows: Vec<_> = [heading].into_iter().chain(runs.iter().map(row)).collect();
    let widths: Vec<_> = (0..5)
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .chain([0])
        .collect();
    for (index, row) in rows.iter().enumerate() {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            match (index, column) {
                (0, _) => styled(BOLD, format!("{cell:width$}")),
                (_, 3) => {
                    styled(status_style(runs[index - 1].run.status), format!("{cell:width$}"))
                }
                _ => plain(format!("{cell:width$}")),
            }
        });
        out(cells.collect::<Vec<_>>().join("  ").trim_end());
    }
}

fn clock(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}

/// The outermost runs of a work item, oldest first, or else the one run with this id.
async fn runs_named(engine: &Engine, id: &str) -> Result<Vec<RunDetail>> {
    match engine
        .runs(&RunFilter { item: Some(id.into()), ..RunFilter::default() }, None, u32::MAX)
        .await
    {
        Ok(page) => Ok(page.data.into_iter().rev().collect()),
        Err(error) if error.kind == ErrorKind::NotFound && id.starts_with("run_") => {
            Ok(vec![engine.run(id).await?])
        }
        Err(error) => Err(error.into()),
    }
}

async fn caught_up(shared: &Shared, id: &str) -> Result<Engine> {
    let engine = shared.existing_engine(id).await?;
    engine.catch_up(id).await?;
    engine.finish().await;
    Ok(engine)
}

pub async fn show(shared: &Shared, args: ShowArgs) -> Result<Exit> {
    let engine = caught_up(shared, &args.id).await?;
    let runs = runs_named(&engine, &args.id).await?;
    if args.as_test {
        let last = runs.last().context("the work item has no runs")?;
        out(engine.as_test(&last.run.id).await?.trim_end());
        return Ok(Exit::Fine);
    }
    let mut timeline = engine.timeline(&args.id, 0, u32::MAX).await?;
    if runs.first().is_some_and(|only| only.run.id == args.id) {
        keep_run(&mut timeline, &args.id);
    }
    let item = runs.first().and_then(|run| run.item.as_ref());
    if shared.json {
        output::json(&json!({ "item": item, "runs": runs, "timeline": timeline }));
        return Ok(Exit::Fine);
    }
    item.iter().for_each(|item| out(styled(BOLD, format!("Work item {item}"))));
    print_timeline(&timeline);
    out("");
    for detail in &runs {
        let (run, now) = (
            &detail.run,
            if detail.run.status.has_ended() { String::new() } else { detail.standing() },
        );
        out(format!(
            "{} {} {} {}",
            run.id,
            plain(&run.tool),
            styled(status_style(run.status), run.status),
            plain(now)
        )
        .trim_end());
    }
    Ok(Exit::Fine)
}

/// Keeps what a run and those within it did, and the messages that answered nothing.
fn keep_run(timeline: &mut Vec<Moment>, run: &str) {
    let mut family = HashSet::from([run.to_owned()]);
    timeline.retain(|moment| {
        if let (Happened::Started { parent: Some(parent), .. }, Some(run)) =
            (&moment.what, &moment.run)
            && family.contains(parent)
        {
            family.insert(run.clone());
        }
        moment.run.as_ref().is_none_or(|run| family.contains(run))
    });
}

fn print_timeline(timeline: &[Moment]) {
    let mut depths = HashMap::new();
    for moment in timeline {
        if let Happened::Started { parent, .. } = &moment.what {
            depths.insert(&moment.run, depths.get(parent).map_or(0, |depth| depth + 1));
        }
        let (label, text) = moment.describe();
        let style = match &moment.what {
            Happened::Ended { status, .. } => status_style(*status),
            Happened::Message { message } if message.from == Sender::Agent => AGENT,
            Happened::Ignored { .. } | Happened::Undelivered { .. } => NOTICE,
            Happened::Log { .. } | Happened::Model { .. } => DIM,
            _ => BOLD,
        };
        let indent = "  ".repeat(depths.get(&moment.run).copied().unwrap_or(0));
        let text = plain(text).replace('\n', &format!("\n{:33}{indent}", ""));
        out(format!(
            "{}  {indent}{} {text}",
            styled(DIM, clock(moment.at)),
            styled(style, format!("{label:10}"))
        ));
    }
}

pub async fn cancel(shared: &Shared, id: &str) -> Result<Exit> {
    let engine = caught_up(shared, id).await?;
    let runs = runs_named(&engine, id).await?;
    let Some(last) = runs.last() else { bail!("the work item has no runs") };
    let mut live: Vec<_> = runs.iter().filter(|detail| !detail.run.status.has_ended()).collect();
    live.extend(live.is_empty().then_some(last));

    let mut last_update = None;
    for detail in live {
        last_update = Some(engine.cancel(&detail.run.id).await?);
        let run = engine.run(&detail.run.id).await?.run;
        let verb = if detail.run.status.has_ended() || run.status != Status::Cancelled {
            "had already ended as"
        } else {
            "is"
        };
        if !shared.json {
            out(format!("{} ({}) {verb} {}.", run.id, plain(&run.tool), run.status));
        }
    }
    last_update.iter().filter(|_| shared.json).for_each(output::json);
    engine.finish().await;
    Ok(Exit::Fine)
}
