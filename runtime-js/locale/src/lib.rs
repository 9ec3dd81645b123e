//! Locale and time zone answers for a JavaScript engine that has none of its own.

/// Answers one request of the prelude's `locale/` modules.
pub fn answer(_time_zone: &str, _request: &str) -> String {
    String::new()
}
