//! Keeping tables in shape: what their logs say of them, compaction, and vacuums.

mod health;
mod optimize;
mod packing;
mod rewrite;
mod vacuum;
mod zorder;

pub(crate) use health::{health_columns, health_of, health_of_lake, lake_health_table};
pub(crate) use optimize::{auto_compact, optimize, tidy_view};
pub(crate) use vacuum::{UNNAMED_GRACE_MS, files_lease_name, vacuum};

use crate::Lease;
use crate::catalog::Object;
use crate::error::Result;
use crate::job::Job;
use crate::views;
use crate::write::Target;
use mlv_spark::ast::Name;

/// A table or a lake view. The view's refreshes stay out while the lease is held, since any commit would fail them.
async fn maintainable(job: &Job, written: &Name) -> Result<(Target, Option<Lease>)> {
    match job.object(written).await {
        Ok((name, Object::Table(view))) if views::is_lake_view(&view) && job.temporary_view(written).is_none() => {
            let lease = job.wait_for_lease(&views::lease_name(&view.metadata)).await?;
            let current = job.lake.load(&view.table).await?.filter(|now| now.metadata.id == view.metadata.id);
            Ok((Target::existing(name, current.unwrap_or(view)), Some(lease)))
        }
        _ => Ok((job.writable(written).await?, None)),
    }
}

/// `12.3 MiB`.
fn size_text(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let amount = bytes as f64 / 1024f64.powi(power as i32);
    format!("{} {}", (amount * 10.0).round() / 10.0, ["B", "KiB", "MiB", "GiB", "TiB"][power as usize])
}
