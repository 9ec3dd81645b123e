//! `mcp`. Standard output is the protocol's alone, so nothing here prints.

use anyhow::Result;
use tokio::runtime::Runtime;

use crate::Exit;
use crate::args::{McpArgs, Shared};
use crate::serve::{folder, server, start_logging, stop_signal};

pub fn serve(runtime: Runtime, shared: &Shared, args: McpArgs) -> Result<Exit> {
    start_logging(args.log);
    let served = runtime.block_on(async {
        let (stop, folder) = (stop_signal()?, folder(shared)?);
        let server = server(shared, shared.engine().await?, folder).await?;
        server.serve_mcp_on_stdio(args.builder, stop).await;
        Ok(Exit::Fine)
    });
    // A read of standard input can't be interrupted, and must not hold up the exit.
    runtime.shutdown_background();
    served
}
