//! Work that would hold up other requests, such as reading a project or a large mail.

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("it doesn't panic")
}
