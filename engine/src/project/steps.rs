//! A project's steps. Each agent and each condition becomes a hidden tool, so it runs as any other.

use std::collections::HashSet;
use std::sync::Arc;

use croner::Cron;
use holdline_runtime_js::Script;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::Place;
use super::files::SETTINGS_FILE;
use super::tool::{BUILT_IN_TOOLS, DEFAULT_CONVERSATION};
use super::{Content, Kind, Manifest, Problems, Project, Tool};
use crate::clock::Millis;
use crate::suggest::no_such;
use crate::{Channel, Error, ErrorKind, Time};

/// One step of a workflow. It has one of `tool`, `instructions` and `steps`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Step {
    pub name: String,
    /// A tool to run. Its outputs fill the properties of the same name.
    pub tool: Option<String>,
    /// What a model is to do.
    pub instructions: Option<String>,
    /// Substeps, which run side by side.
    pub steps: Option<Vec<Step>>,
    /// The properties that it may read. The default is its parent's, or the chat conversation.
    pub inputs: Option<Vec<String>>,
    /// The properties that it may write, send on and wait on. The default is its parent's, or the chat conversation.
    pub outputs: Option<Vec<String>>,
    /// The tools that its model may call.
    #[serde(default)]
    pub uses: Vec<String>,
    /// JavaScript over the properties. If it is false, the step is skipped.
    pub run_when: Option<String>,
    /// JavaScript over the properties. While it is false, only a person can finish the step.
    pub finish_when: Option<String>,
    /// Only a person can finish the step.
    #[serde(default)]
    pub human_finishes: bool,
    /// A cron expression, in the project's time zone. It runs the step again while that is open.
    pub schedule: Option<String>,
}

/// What a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Part {
    RunWhen,
    Work,
    FinishWhen,
}

impl Step {
    pub fn substeps(&self) -> &[Step] {
        self.steps.as_deref().unwrap_or_default()
    }

    /// The key of one of its hidden tools. No tool's name has a `:`.
    pub fn key(&self, part: Part) -> String {
        format!("step:{part:?}:{}", self.name)
    }
}

impl Project {
    pub(crate) fn steps(&self) -> &[Step] {
        &self.settings().steps
    }

    /// Whether a work item can be started with no tool.
    pub fn has_steps(&self) -> bool {
        !self.steps().is_empty()
    }

    pub(crate) fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps().iter().flat_map(|step| [step].into_iter().chain(step.substeps()))
    }

    pub(crate) fn step(&self, name: &str) -> Option<&Step> {
        self.all_steps().find(|step| step.name == name)
    }

    /// Refuses a name that no step or substep has.
    pub fn check_step(&self, name: &str) -> crate::Result<()> {
        self.step(name).map(drop).ok_or_else(|| {
            let why = no_such("step", name, self.all_steps().map(|step| &step.name));
            Error::new(ErrorKind::NotFound, "unknown_step", why)
        })
    }

    /// The conversations of a work item that is started with `tool`, or else on the steps.
    pub(crate) fn conversations_for<'a>(&'a self, tool: Option<&'a Tool>) -> Vec<&'a str> {
        if !self.settings().properties.0.is_empty() {
            return self.conversations().keys().map(String::as_str).collect();
        }
        let of_steps = self
            .all_steps()
            .filter(|_| tool.is_none())
            .filter_map(|step| self.tool(step.tool.as_ref()?).ok());
        let inputs =
            tool.into_iter().chain(of_steps).flat_map(|tool| tool.manifest.inputs.conversations());
        let mut names: Vec<&str> = inputs.map(|(name, _)| name.as_str()).collect();
        if tool.is_none() {
            // The steps of a project with no properties share one conversation.
            names = vec![names.first().unwrap_or(&DEFAULT_CONVERSATION)];
        }
        names
    }

    /// The one chat conversation of the project's steps, which a hosted chat needs.
    pub fn chat(&self) -> Option<&str> {
        let mut chats = self
            .conversations_for(None)
            .into_iter()
            .filter(|name| self.conversation(name).channel == Channel::Chat);
        chats.next().filter(|_| chats.next().is_none())
    }

    /// A step's `inputs` or `outputs`, or their default.
    pub(crate) fn listed<'a>(&'a self, list: &'a Option<Vec<String>>) -> Vec<&'a str> {
        list.as_ref().map_or_else(
            || self.chat().into_iter().collect(),
            |names| names.iter().map(String::as_str).collect(),
        )
    }

    /// When a step's schedule next comes round.
    pub(crate) fn next_scheduled(&self, step: &Step, now: Millis) -> Option<Millis> {
        let cron: Cron = step.schedule.as_ref()?.parse().ok()?;
        let now = Time(now - now.rem_euclid(1000)).timestamp().in_tz(self.time_zone()).ok()?;
        Some(cron.find_next_occurrence(&now, false).ok()?.timestamp().as_millisecond())
    }
}

/// Reports the faults in a project's steps, and adds their hidden tools.
pub(super) fn define(content: &mut Content, place: Place, problems: &mut Problems) {
    let mut seen = HashSet::new();
    for (index, step) in content.settings.steps.clone().iter().enumerate() {
        let place = place.at(index);
        let substeps = step
            .substeps()
            .iter()
            .enumerate()
            .map(|(index, substep)| (substep, place.at("steps").at(index), true));
        for (step, place, is_substep) in [(step, place, false)].into_iter().chain(substeps) {
            if !seen.insert(step.name.clone())
                || step.name.trim().is_empty()
                || step.name.contains(char::is_control)
            {
                place.at("name").report(problems, "each step needs a name of its own");
            }
            if is_substep && step.steps.is_some() {
                place.at("steps").report(problems, "a substep can't have substeps");
            }
            check(step, content, place, problems);
            add_tools(step, content, place);
        }
    }
    for step in &mut content.settings.steps {
        for substep in step.steps.iter_mut().flatten() {
            substep.inputs = substep.inputs.take().or_else(|| step.inputs.clone());
            substep.outputs = substep.outputs.take().or_else(|| step.outputs.clone());
        }
    }
    for tool in content.tools.values().filter(|tool| matches!(tool.kind(), Kind::Agent)) {
        for name in tool.links.keys().filter(|name| BUILT_IN_TOOLS.contains(&name.as_str())) {
            let file = tool
                .step
                .as_ref()
                .map_or(format!("tools/{}.yaml", tool.name), |_| SETTINGS_FILE.into());
            let why = format!(
                "{} can't use a tool named `{name}`, since a model has its own; rename it",
                tool.name
            );
            problems.add(&file, None, why);
        }
    }
}

fn check(step: &Step, content: &Content, place: Place, problems: &mut Problems) {
    if [step.tool.is_some(), step.instructions.is_some(), step.steps.is_some()]
        .into_iter()
        .filter(|has| *has)
        .count()
        != 1
    {
        place.report(problems, "a step has exactly one of `tool`, `instructions` and `steps`");
    }
    if !step.uses.is_empty() && step.instructions.is_none() {
        place.at("uses").report(problems, "`uses` is for a step with `instructions`");
    }
    let uses = step.uses.iter().enumerate().map(|(index, name)| (name, place.at("uses").at(index)));
    for (name, place) in step.tool.iter().map(|name| (name, place.at("tool"))).chain(uses) {
        if !content.names.contains_key(name) {
            place.report(problems, no_such("tool", name, content.names.keys()));
        }
    }
    let properties = &content.settings.properties.0;
    for (key, list) in [("inputs", &step.inputs), ("outputs", &step.outputs)] {
        for (index, name) in
            list.iter().flatten().enumerate().filter(|(_, name)| !properties.contains_key(*name))
        {
            place.at(key).at(index).report(problems, no_such("property", name, properties.keys()));
        }
    }
    match step.schedule.as_ref().map(|schedule| schedule.parse::<Cron>()) {
        Some(Err(error)) => place.at("schedule").report(
            problems,
            format!("this is not a cron expression, such as \"0 9 * * *\": {error}"),
        ),
        Some(Ok(_)) if step.steps.is_some() => {
            place.at("schedule").report(problems, "give `schedule` to the substeps")
        }
        _ => {}
    }
}

fn add_tools(step: &Step, content: &mut Content, place: Place) {
    let hidden = |name| Tool { step: Some(step.name.clone()), ..Tool::bare(name, None) };
    for (part, key, condition) in [
        (Part::RunWhen, "runWhen", &step.run_when),
        (Part::FinishWhen, "finishWhen", &step.finish_when),
    ] {
        let Some(condition) = condition else { continue };
        // The blank lines put its errors on its own line of the settings file.
        let blank = "\n".repeat(place.at(key).line() - 1);
        let source = format!(
            "{blank}const properties = getInput(); with (properties) return Boolean({}\n);",
            condition.trim().trim_end_matches(';')
        );
        let script = Some(Arc::new(Script::new(SETTINGS_FILE, source)));
        content
            .tools
            .insert(step.key(part), Tool { script, ..hidden(format!("{key} of {}", step.name)) });
    }
    if step.instructions.is_some() {
        let manifest = Manifest {
            instructions: step.instructions.clone(),
            uses: step.uses.clone(),
            ..Manifest::default()
        };
        let links = step
            .uses
            .iter()
            .filter_map(|name| Some((name.clone(), content.names.get(name)?.clone())))
            .collect();
        content
            .tools
            .insert(step.key(Part::Work), Tool { manifest, links, ..hidden(step.name.clone()) });
    }
}
