//! `VALIDATE MATERIALIZED LAKE VIEW`: what the constraints would do with today's data. It writes nothing.

use super::LakeView;
use super::build::Recipe;
use super::constraints::Checker;
use crate::error::Result;
use crate::job::Job;
use crate::rows::Listing;
use crate::statements::{Outcome, counted};
use futures::TryStreamExt;
use itertools::Itertools;
use mlv_spark::ast::Name;
use std::sync::Arc;

pub(crate) async fn validate(job: &Job, written: Name) -> Result<Outcome> {
    let view = LakeView::require(job, &job.qualify(&written)?).await.map_err(|error| error.at(written.span))?;
    let recipe = Recipe::of(job, &view).await?;
    let checker = job.with_fallback(|| checked(job, &recipe)).await.map_err(|error| recipe.explain(error))?;
    let tally = checker.finish();
    let results = checker.constraints.iter().zip(&tally.broken).collect_vec();
    let rows = Listing::of(&results)
        .column("constraint", |(constraint, _)| constraint.name.clone())
        .column("on_mismatch", |(constraint, _)| if constraint.drops { "DROP" } else { "FAIL" }.to_owned())
        .column("rows_checked", |_| tally.rows_seen)
        .column("violations", |(_, broken)| broken.0)
        .column("example", |(_, broken)| broken.1.clone())
        .finish()?;
    let would_fail = results.iter().any(|(constraint, broken)| !constraint.drops && broken.0 > 0);
    let message = format!(
        "Checked {}: a refresh of {} would {}",
        counted(tally.rows_seen, "row"),
        view.name,
        if would_fail { "fail" } else { "succeed" }
    );
    Ok(Outcome { message: Some(message), ..rows.into() })
}

async fn checked(job: &Job, recipe: &Recipe) -> Result<Arc<Checker>> {
    let checker = Arc::new(recipe.checker(0));
    let count = |mut stream: datafusion::execution::SendableRecordBatchStream| {
        let checker = checker.clone();
        job.spawn(async move {
            while let Some(batch) = stream.try_next().await? {
                checker.count(&batch)?;
            }
            Result::<_>::Ok(())
        })
    };
    let tasks = job.streams(recipe.plan.logical())?.into_iter().map(count).collect_vec();
    futures::future::try_join_all(tasks).await?;
    Ok(checker)
}
