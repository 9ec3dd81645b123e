//! Who is waiting for what, and the list of runs.

use askama::Template;
use holdline_engine::{Page, RunDetail, RunFilter, Status, excerpt};
use serde::Deserialize;

use super::{After, Frame, PAGE};
use crate::http::{Apology, Html, Params, path_segment};

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    /// Each with its status.
    sections: Vec<(Status, Page<RunDetail>)>,
    /// Those of the newest work items whose open steps have no run.
    resting: Vec<holdline_engine::WorkItem>,
}

pub async fn overview(frame: Frame) -> Result<Html, Apology> {
    let mut sections = Vec::new();
    for (status, most) in
        [(Status::Held, 10), (Status::Waiting, 25), (Status::Running, 10), (Status::Failed, 5)]
    {
        let page = frame
            .app
            .engine
            .runs(&RunFilter { status: Some(status), ..RunFilter::default() }, None, most)
            .await?;
        sections
            .extend((status == Status::Waiting || !page.data.is_empty()).then_some((status, page)));
    }
    let mut resting =
        if frame.app.engine.current().await?.is_some_and(|project| project.has_steps()) {
            frame.app.engine.items(Some(false), None, PAGE).await?.data
        } else {
            vec![]
        };
    resting.retain(|item| {
        item.steps.iter().any(|step| step.status != holdline_engine::StepStatus::Working)
    });
    Ok(Html::of(&Overview { frame, sections, resting }))
}

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    frame: Frame,
    status: Option<Status>,
    page: Page<RunDetail>,
}

#[derive(Deserialize)]
pub struct Filter {
    status: Option<Status>,
}

pub async fn list(
    frame: Frame,
    Params(Filter { status }): Params<Filter>,
    Params(from): Params<After>,
) -> Result<Html, Apology> {
    let page = frame
        .app
        .engine
        .runs(&RunFilter { status, ..RunFilter::default() }, from.after.as_deref(), PAGE)
        .await?;
    Ok(Html::of(&Runs { frame, status, page }))
}

fn link(detail: &RunDetail) -> String {
    match &detail.item {
        Some(item) => format!("/console/items/{}", path_segment(item)),
        None => format!("/console/runs/{}", detail.run.id),
    }
}

/// When it began to be as it is.
fn since(detail: &RunDetail) -> holdline_engine::Time {
    detail
        .ended_at
        .or(detail.waiting_for.first().map(|question| question.since))
        .unwrap_or(detail.started_at)
}

fn standing(detail: &RunDetail) -> String {
    excerpt(&detail.standing(), 110)
}
