//! The lakehouse: a catalog of Delta tables, the statements that act on it, and the views that refresh in it.
//!
//! An [`Engine`] is handed its [`World`] and answers `mlv-api` requests. It reads no clock, starts no
//! thread and opens no file by itself, so the same code runs natively and in a browser.

mod catalog;
mod cluster;
mod download;
mod engine;
mod error;
mod execution;
mod job;
mod load;
mod maintenance;
mod past;
mod planning;
mod profile;
mod project;
mod results;
mod rows;
mod runs;
mod scan;
mod schedules;
mod script;
mod statements;
mod storage;
mod system;
mod transfer;
mod views;
mod world;
mod write;

pub use cluster::{Cluster, ClusterStep};
pub use engine::{Engine, Listener};
pub use mlv_spark::is_complete;
pub use storage::{Address, Overlay, open_remote};
pub use transfer::open_zip;
pub use world::{BatchStore, FileChange, Host, Lease, Reply, World};
