//! The user's Spark cluster, over Spark Connect.

use async_trait::async_trait;
use mlv_api::Diagnostic;
use mlv_engine::{Cluster, ClusterStep};
use spark_connect_core::{ChannelBuilder, RetryPolicy, SparkConnectClient, SparkError};
use spark_connect_proto::command::CommandType;
use spark_connect_proto::relation::RelType;
use spark_connect_proto::{self as proto, Relation};
use std::time::Duration;

const CANCEL_POLL: Duration = Duration::from_millis(30);
/// For the last words to a cluster that may be gone.
const FAREWELL: Duration = Duration::from_millis(300);
/// How often a cluster is asked whether it is still there, and how long it has to answer.
const HEARTBEAT: Duration = Duration::from_secs(30);
/// For calls that are safe to repeat. The client's own default goes on for ten minutes.
const RETRIES: u32 = 3;

pub struct Spark(ChannelBuilder);

impl Spark {
    /// The address may hold a token, so no message quotes it.
    pub fn at(address: &str) -> Result<Self, String> {
        crate::cloud::choose_cryptography();
        ChannelBuilder::parse(address).map(Self).map_err(|_| "--spark takes an address such as sc://host:15002.".into())
    }

    fn failure(&self, error: SparkError) -> Diagnostic {
        let text = if error.message.trim().is_empty() { error.message() } else { error.message };
        let cause = text.trim().lines().next().unwrap_or_default();
        Diagnostic::new("MLV_SPARK_FAILED", mlv_api::mask_secrets(&format!("Spark at {}: {cause}", self.0.endpoint())))
    }
}

#[async_trait]
impl Cluster for Spark {
    async fn run(&self, steps: Vec<ClusterStep>, is_canceled: &(dyn Fn() -> bool + Sync)) -> Result<(), Diagnostic> {
        let mut client =
            SparkConnectClient::connect(&self.0).await.map_err(|error| self.failure(error))?.with_new_session_id();
        client.set_retry_policy(RetryPolicy { max_retries: Some(RETRIES), jitter_ms: 0, ..RetryPolicy::default() });
        let work = async {
            for step in steps {
                take(&client, step).await?;
            }
            Ok(())
        };
        let cancel = async {
            while !is_canceled() {
                tokio::time::sleep(CANCEL_POLL).await;
            }
        };
        let silence = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                if tokio::time::timeout(HEARTBEAT, client.get_configs(&[])).await.is_err() {
                    return SparkError::connect_msg("It no longer answers.");
                }
            }
        };
        let outcome = tokio::select! {
            error = silence => Err(self.failure(error)),
            outcome = work => outcome.map_err(|error| self.failure(error)),
            () = cancel => Err(Diagnostic::new("CANCELED", "The statement was canceled.")),
        };
        // Ending the session interrupts whatever it is still running.
        tokio::time::timeout(FAREWELL, client.release_session()).await.ok();
        outcome
    }
}

fn relation(kind: RelType) -> Relation {
    Relation { rel_type: Some(kind), ..Relation::default() }
}

fn sql(query: String) -> Relation {
    relation(RelType::Sql(proto::Sql { query, ..Default::default() }))
}

/// Hadoop reads a path as a pattern.
fn literally(url: &str) -> String {
    url.chars().flat_map(|c| "\\*?[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn files(urls: &[String], columns: String, file_column: Option<&str>) -> Relation {
    let source = proto::read::DataSource {
        format: Some("parquet".into()),
        schema: Some(columns),
        paths: urls.iter().map(|url| literally(url)).collect(),
        // Folders' names are then not read as partitions, which only the log knows.
        options: [("recursiveFileLookup", "true"), ("ignoreMissingFiles", "false"), ("ignoreCorruptFiles", "false")]
            .map(|(key, value)| (key.into(), value.into()))
            .into(),
        ..Default::default()
    };
    let read = proto::Read { read_type: Some(proto::read::ReadType::DataSource(source)), ..Default::default() };
    let expression = |expression: String| proto::Expression {
        expr_type: Some(proto::expression::ExprType::ExpressionString(proto::expression::ExpressionString {
            expression,
        })),
        ..Default::default()
    };
    let file = file_column.map(|name| format!("_metadata.file_path AS {name}"));
    let expressions = ["*".into()].into_iter().chain(file).map(expression).collect();
    relation(RelType::Project(proto::Project { input: Some(relation(RelType::Read(read)).into()), expressions }.into()))
}

async fn take(client: &SparkConnectClient, step: ClusterStep) -> Result<(), SparkError> {
    let command = match step {
        ClusterStep::Set { key, value } => return client.set_config(&key, &value).await,
        ClusterStep::Sql(text) => {
            CommandType::SqlCommand(proto::SqlCommand { input: Some(sql(text)), ..Default::default() })
        }
        ClusterStep::Files { view, urls, columns, file_column } => {
            CommandType::CreateDataframeView(proto::CreateDataFrameViewCommand {
                input: Some(files(&urls, columns, file_column)),
                name: view,
                ..Default::default()
            })
        }
        ClusterStep::Write { query, url, partition_by } => CommandType::WriteOperation(proto::WriteOperation {
            input: Some(sql(query)),
            source: Some("parquet".into()),
            mode: proto::write_operation::SaveMode::ErrorIfExists.into(),
            save_type: Some(proto::write_operation::SaveType::Path(url)),
            partitioning_columns: partition_by,
            // The second version of the commit leaves a failed task's files among the others.
            options: [
                ("compression", "snappy"),
                ("mapreduce.fileoutputcommitter.algorithm.version", "1"),
                ("mapreduce.fileoutputcommitter.marksuccessfuljobs", "true"),
            ]
            .map(|(key, value)| (key.into(), value.into()))
            .into(),
            ..Default::default()
        }),
    };
    let request = proto::ExecutePlanRequest {
        session_id: client.session_id().into(),
        user_context: Some(proto::UserContext {
            user_id: client.user_id().unwrap_or_default().into(),
            ..Default::default()
        }),
        plan: Some(proto::Plan {
            op_type: Some(proto::plan::OpType::Command(proto::Command { command_type: Some(command) })),
        }),
        client_type: Some(concat!("mlv/", env!("CARGO_PKG_VERSION")).into()),
        ..Default::default()
    };
    // Not reattachable, so that the stream has no time limit.
    let mut responses = client.execute_plan(request).await?;
    while responses.message().await.map_err(SparkError::from_grpc_status)?.is_some() {}
    Ok(())
}
