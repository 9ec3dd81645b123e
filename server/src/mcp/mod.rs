//! The project's tools over the Model Context Protocol.
//!
//! A call is a run, and its id is the task's id and the request's state. Nothing about a wait is
//! kept in memory, so any process on the store can take it up.

mod building;
mod call;
mod catalog;
mod http;
mod question;
mod replying;
mod tasks;

use std::time::Duration;

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, GetTaskParams, GetTaskResult,
    Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    SubscriptionFilter, UpdateTaskParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

pub use http::routes;

use crate::http::Problem;
use crate::{App, DRAIN, Scope, Server, keep_up};
use call::failure;
use catalog::{REPLY, RESUME};

const LOOK_FOR_DEPLOYS_EVERY: Duration = Duration::from_millis(500);

type Context = RequestContext<RoleServer>;

struct Handler {
    app: App,
    /// On stdio. Over HTTP each request has its own key's.
    scope: Scope,
}

impl Server {
    /// Serves one MCP client on standard input and output, and keeps time, until the client leaves
    /// or `stop`. With `builder`, the client may edit the project's tools.
    pub async fn serve_mcp_on_stdio(self, builder: bool, stop: impl Future<Output = ()>) {
        let Self { app, watch } = self;
        let handler =
            Handler { app: app.clone(), scope: if builder { Scope::Admin } else { Scope::Run } };
        let client = async {
            match handler.serve(rmcp::transport::stdio()).await {
                Ok(service) => drop(service.waiting().await),
                Err(_) => tracing::warn!("the client left, or didn't open as MCP does"),
            }
        };
        let mut background = keep_up(&app, watch);
        tokio::select! {
            () = client => {}
            () = stop => {}
        }
        background.shutdown().await;
        app.stopping.cancel();
        tokio::time::timeout(DRAIN, app.engine.finish()).await.ok();
    }
}

impl Handler {
    fn may_build(&self, context: &Context) -> bool {
        let of_key = context.extensions.get::<Parts>().and_then(|request| request.extensions.get());
        *of_key.unwrap_or(&self.scope) == Scope::Admin
    }

    async fn answer(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, Problem> {
        let app = &self.app;
        if let Some(run) = &request.request_state {
            return replying::take_up(app, run, request.input_responses, context).await;
        }
        let arguments = request.arguments.unwrap_or_default().into();
        match &*request.name {
            REPLY => replying::reply(app, arguments, context).await,
            RESUME => replying::resume(app, arguments, context).await,
            name if !building::NAMES.contains(&name) => {
                replying::start(app, name, arguments, context).await
            }
            name if self.may_build(context) => {
                building::call(app, name, arguments).await.map(Into::into)
            }
            _ => Err(Problem::forbidden("this needs an admin key, or `holdline mcp --builder`")),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().enable_tasks();
        let mut info = ServerConfig::new(capabilities.build());
        info.server_info = Implementation::new("holdline", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let project = self.app.project().await.map_err(protocol_error)?;
        let mut tools: Vec<_> =
            project.tools().filter(|tool| !is_ours(&tool.name)).map(catalog::describe).collect();
        tools.extend(replying::tools());
        tools.extend(self.may_build(&context).then(building::tools).into_iter().flatten());
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let is_ours = is_ours(&request.name);
        // Boxed, since this future is moved several times on its way to being run.
        match Box::pin(self.answer(request, &context)).await {
            Err(problem) if problem.code == "unknown_tool" && !is_ours => {
                Err(protocol_error(problem))
            }
            // The rest are results, so that a model can read them and put its call right.
            Err(problem) => Ok(failure(problem.code, &problem.detail).into()),
            Ok(response) => Ok(response),
        }
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        _: Context,
    ) -> Result<GetTaskResult, ErrorData> {
        tasks::get(&self.app, &request.task_id).await.map_err(protocol_error)
    }

    async fn update_task(&self, request: UpdateTaskParams, _: Context) -> Result<(), ErrorData> {
        tasks::update(&self.app, &request.task_id, request.input_responses)
            .await
            .map_err(protocol_error)
    }

    async fn cancel_task(&self, request: CancelTaskParams, _: Context) -> Result<(), ErrorData> {
        tasks::cancel(&self.app, &request.task_id).await.map_err(protocol_error)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (app, peer) = (self.app.clone(), context.peer);
        tokio::spawn(async move {
            let mut seen = revision(&app).await;
            while next_deploy(&app, &mut seen, || peer.is_transport_closed()).await {
                peer.notify_tool_list_changed().await.ok();
            }
        });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let tell = async {
            let mut seen = revision(&self.app).await;
            while next_deploy(&self.app, &mut seen, || false).await {
                context.sink().notify_tool_list_changed().await.ok();
            }
        };
        tokio::select! {
            () = tell => {}
            () = context.cancelled() => {}
        }
        Ok(())
    }
}

fn is_ours(name: &str) -> bool {
    [REPLY, RESUME].contains(&name) || building::NAMES.contains(&name)
}

async fn revision(app: &App) -> Option<String> {
    app.project().await.ok().map(|project| project.revision().to_string())
}

/// Waits for a revision other than `seen`. False if the client or the server goes first.
async fn next_deploy(app: &App, seen: &mut Option<String>, has_left: impl Fn() -> bool) -> bool {
    while !has_left() && !app.stopping.is_cancelled() {
        tokio::time::sleep(LOOK_FOR_DEPLOYS_EVERY).await;
        let current = revision(app).await;
        if current.is_some() && current != *seen {
            *seen = current;
            return true;
        }
    }
    false
}

fn protocol_error(problem: impl Into<Problem>) -> ErrorData {
    let Problem { status, code, detail, .. } = problem.into();
    let data = Some(serde_json::json!({ "code": code }));
    if status < 500 {
        ErrorData::invalid_params(detail, data)
    } else {
        ErrorData::internal_error(detail, data)
    }
}
