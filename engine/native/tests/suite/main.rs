//! One binary for every test that needs the engine, since each one links all of DataFusion.

// Clippy allows these in `#[test]` functions, but not in their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod client;
mod concurrency;
mod conformance;
mod crashes;
mod faulty_store;
mod fixtures;
mod formats;
mod function_list;
mod generated_sql;
mod incremental;
mod inputs;
mod properties;
mod random_views;
mod scenarios;

use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    // Read now, not at compile time: checkouts share one target folder.
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("../..")
}

/// A folder of the shared test data that lies beside the repository. CI must have it.
fn shared(folder: &str) -> Option<PathBuf> {
    let path = repository().join("../shared").join(folder);
    if path.exists() {
        return Some(path);
    }
    assert!(std::env::var_os("CI").is_none(), "../shared/{folder} is required in CI");
    // Written past the test harness, which hides what a passing test prints.
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: ../shared/{folder} is absent\n").as_bytes())
        .unwrap();
    None
}

/// Whether expected output is to be rewritten rather than checked.
fn is_recording() -> bool {
    std::env::var_os("MLV_RECORD").is_some()
}

/// The files under a folder, at any depth, in order.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Makes a test of each build from one function of a client.
macro_rules! in_both_builds {
    ($($check:ident),+) => {$(
        mod $check {
            #[test]
            fn natively() {
                super::$check(&mut $crate::client::Native::new());
            }

            #[test]
            fn in_chromium() {
                super::$check(&mut $crate::client::Chromium::new());
            }
        }
    )+};
}
pub(crate) use in_both_builds;
