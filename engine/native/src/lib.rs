//! The `mlv` command, and the disk and threads that it hands to the engine.

mod arguments;
mod client;
mod cloud;
mod commands;
mod diagnostics;
mod disk;
mod health;
mod junit;
pub mod lake;
mod lineage;
mod machine;
mod operations;
mod output;
mod progress;
mod project;
mod server;
mod shell;
mod sources;
#[cfg(feature = "spark")]
mod spark;

use arguments::Arguments;
use clap::Parser;
use std::process::ExitCode;

/// Planning recurses over the query, up to the parser's limit of nesting.
const STACK_BYTES: usize = 64 << 20;

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build()
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // Spawned, so that it runs on one of the runtime's large stacks.
    let finished = runtime().and_then(|runtime| Ok(runtime.block_on(runtime.spawn(commands::run(arguments)))?));
    finished.unwrap_or_else(|error| {
        eprintln!("mlv: {error}");
        ExitCode::FAILURE
    })
}
