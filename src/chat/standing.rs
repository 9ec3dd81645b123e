//! Where a run, or a work item's steps, stand for the person at the terminal.

use holdline_engine::{Engine, Question, Result, Run, RunFilter, Status, StepStatus, Time};

/// What the terminal is following.
pub enum Subject {
    Run(String),
    /// Those of this work item.
    Steps(String),
}

pub struct Standing {
    /// The work item, or else the run.
    pub item: String,
    pub status: Status,
    /// The conversations on which a reply is awaited, the longest awaited first.
    pub awaited: Vec<String>,
    /// A step that can't go on without one.
    pub needs_teammate: Option<String>,
    pub wakes_at: Option<Time>,
}

fn in_order(mut questions: Vec<Question>) -> Vec<String> {
    questions.sort_by_key(|question| question.message.as_ref().map(|message| message.position));
    questions.into_iter().map(|question| question.conversation).collect()
}

impl Subject {
    pub fn id(&self) -> &str {
        let (Self::Run(id) | Self::Steps(id)) = self;
        id
    }

    pub async fn latest_run(&self, engine: &Engine) -> Result<Option<Run>> {
        Ok(match self {
            Self::Run(id) => Some(engine.run(id).await?.run),
            Self::Steps(item) => {
                let filter = RunFilter { item: Some(item.clone()), ..RunFilter::default() };
                engine.runs(&filter, None, 1).await?.data.pop().map(|detail| detail.run)
            }
        })
    }

    pub async fn standing(&self, engine: &Engine) -> Result<Standing> {
        if let Self::Run(id) = self {
            let run = engine.run(id).await?;
            let (item, awaited) = (run.item.unwrap_or(run.run.id), in_order(run.waiting_for));
            return Ok(Standing {
                item,
                status: run.run.status,
                awaited,
                needs_teammate: None,
                wakes_at: run.wakes_at,
            });
        }
        let item = engine.item(self.id()).await?;
        let mut status = if item.closed_at.is_some() { Status::Completed } else { Status::Waiting };
        for run in item.steps.iter().filter_map(|step| step.run.as_ref()) {
            // A run that has ended since the item was read has moved it on.
            if !matches!(engine.run(run).await?.run.status, Status::Waiting | Status::Held) {
                status = Status::Running;
            }
        }
        let with = |wanted: &[StepStatus]| {
            item.steps
                .iter()
                .find(|step| wanted.contains(&step.status))
                .map(|step| step.name.clone())
        };
        let needs_teammate = with(&[StepStatus::WaitingForTeammate, StepStatus::Failed]);
        let mut awaited = in_order(item.waiting_for.clone());
        if awaited.is_empty() && with(&[StepStatus::WaitingForReply]).is_some() {
            awaited = item.conversations.clone();
        }
        Ok(Standing { item: item.id, status, awaited, needs_teammate, wakes_at: item.due_at })
    }
}
