//! The query that every list takes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Problem;

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The default is 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

impl Paging {
    pub fn limit(&self) -> Result<u32, Problem> {
        Some(self.limit.unwrap_or(100))
            .filter(|limit| (1..=1000).contains(limit))
            .ok_or_else(|| Problem::invalid("`limit` must be from 1 to 1000"))
    }
}
