//! Holdline's own benchmarks. `cargo bench --bench holdline` runs them all, in a few minutes;
//! `cargo bench --bench holdline -- replies wide` runs some. Each checks the results that it times.

mod basics;
mod crowds;
mod measure;
mod served;
mod wide;

#[tokio::main]
async fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    macro_rules! sections {
        ($($module:ident::$section:ident),*) => {$(
            if wanted.is_empty() || wanted.iter().any(|name| name == stringify!($section)) {
                println!("\n{}", stringify!($section));
                // On a worker thread, as an embedder's or the server's calls are.
                tokio::spawn($module::$section()).await.unwrap();
            }
        )*};
    }
    sections!(
        basics::sandbox,
        basics::replies,
        basics::commands,
        basics::tests,
        basics::mcp,
        wide::wide
    );
    sections!(crowds::neighbours, crowds::timers, crowds::streams, crowds::parked);
}
