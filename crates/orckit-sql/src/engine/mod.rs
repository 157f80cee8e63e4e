//! DataFusion's runtime and settings, and running plans from blocking code.

mod in_order;
mod memory;
mod spill;
mod spread;

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::config::ConfigOptions;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{DiskManager, SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::prelude::SessionConfig;
use futures::StreamExt;
use tokio::runtime::{Builder, Runtime};

pub(crate) use self::in_order::is_in_order;
pub(crate) use self::spread::is_remote;
use crate::remote::Cluster;
use crate::{Error, Monitor, Result};

/// As much stack as a main thread has, since plans recurse as deeply as their queries nest.
const STACK_BYTES: usize = 8 << 20;

/// The rows in a batch: one row group of an ORC file with the default stride.
const BATCH_ROWS: usize = 10_000;
const SPARING_BATCH_ROWS: usize = 1000;

/// How many spilled runs are merged at once. With no bound, one merge takes all the memory.
const MERGED_RUNS: usize = 16;

/// A join with up to this many rows, divided by the threads, on its smaller side builds one hash
/// table for all threads. One thread builds it, but the larger side need not be repartitioned.
const SHARED_JOIN_ROWS: usize = 8 << 20;

pub(crate) struct Engine {
    runtime: Runtime,
    cluster: Option<Arc<dyn Cluster>>,
    /// For the subqueries that run while a cluster's plan is made.
    monitor: Monitor,
    threads: usize,
    pub memory_limit: usize,
}

/// A plan that is ready to run.
#[derive(Clone)]
pub(crate) struct Job {
    pub plan: Arc<dyn ExecutionPlan>,
    /// Whether its rows cannot be taken back, so that it cannot run again once it has given one.
    pub irrevocable: bool,
    in_order: bool,
    context: Arc<TaskContext>,
}

impl Engine {
    pub fn new(
        threads: usize,
        memory_limit: usize,
        cluster: Option<Arc<dyn Cluster>>,
        monitor: Monitor,
    ) -> Result<Self> {
        let mut builder = match threads {
            1 => Builder::new_current_thread(),
            _ => Builder::new_multi_thread(),
        };
        if cluster.is_some() {
            builder.enable_all();
        }
        let runtime = builder.worker_threads(threads).thread_stack_size(STACK_BYTES).build();
        let runtime = runtime.map_err(orckit_io::Error::Io)?;
        Ok(Self { runtime, cluster, monitor, threads, memory_limit })
    }

    /// Whether jobs run on a cluster.
    pub fn is_remote(&self) -> bool {
        self.cluster.is_some()
    }

    /// The state in which one query is planned and run. DataFusion's hash join cannot spill, so
    /// `sparing` joins by sorting, with few partitions and small batches.
    pub fn state(&self, sparing: bool) -> Result<SessionState> {
        if let Some(cluster) = &self.cluster {
            return Ok(spread::state(cluster.config().with_batch_size(BATCH_ROWS)));
        }
        // DataFusion plans a sort-merge join only for several partitions.
        let (partitions, rows) =
            if sparing { (2, SPARING_BATCH_ROWS) } else { (self.threads, BATCH_ROWS) };
        let mut config =
            SessionConfig::new().with_target_partitions(partitions).with_batch_size(rows);
        let ConfigOptions { execution, optimizer, .. } = config.options_mut();
        execution.sort_spill_reservation_bytes =
            execution.sort_spill_reservation_bytes.min(self.memory_limit / 32);
        optimizer.prefer_hash_join = !sparing;
        let shared_rows =
            optimizer.hash_join_single_partition_threshold_rows.max(SHARED_JOIN_ROWS / partitions);
        optimizer.hash_join_single_partition_threshold_rows = shared_rows;
        optimizer.hash_join_single_partition_threshold = shared_rows * 32;

        let disk = DiskManager::builder()
            .with_temp_file_factory(Arc::new(spill::SpillFolder::default()))
            .with_max_spill_merge_fan_in(MERGED_RUNS);
        let environment = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(memory::Pool::new(self.memory_limit, sparing)))
            .with_disk_manager_builder(disk)
            .build_arc()?;
        let mut state = orckit_hive::session_builder(config).with_runtime_env(environment).build();
        state.mark_start_execution();
        Ok(state)
    }

    /// Optimises `plan`, which fixes the files that it will read.
    pub fn prepare(&self, mut state: SessionState, plan: &LogicalPlan) -> Result<Job> {
        let remote =
            self.is_remote().then(|| self.fit_for_cluster(&mut state, plan)).transpose()?;
        let plan = remote.as_ref().unwrap_or(plan);
        let in_order = in_order::is_row_by_row(plan)?;
        if in_order {
            in_order::configure(state.config_mut().options_mut());
        }
        let plan = self.runtime.block_on(state.create_physical_plan(plan))?;
        Ok(Job { plan, irrevocable: false, in_order, context: state.task_ctx() })
    }

    /// Runs a job on the engine's threads, and hands its batches to `take` on this one.
    pub fn run(
        &self,
        job: &Job,
        monitor: &Monitor,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let _entered = self.runtime.enter();
        let (plan, context) = (job.plan.clone(), job.context.clone());
        let batches = match &self.cluster {
            Some(cluster) => {
                self.runtime.block_on(cluster.run(plan, context.session_config(), monitor))?
            }
            None if job.in_order => {
                execute_stream(in_order::keep_order(plan, self.threads)?, context)?
            }
            None => execute_stream(plan, context)?,
        };
        let mut batches = spawned(memory::answer(batches, job), 2);
        loop {
            let next = self.runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = monitor.cancelled() => Err(Error::Cancelled),
                    batch = batches.next() => Ok(batch.transpose()?),
                }
            });
            match next? {
                Some(batch) => take(batch)?,
                None => return Ok(()),
            }
        }
    }
}

/// Drives `source` in a task of its own, at most `ahead` batches before its reader.
fn spawned(mut source: SendableRecordBatchStream, ahead: usize) -> SendableRecordBatchStream {
    let mut builder = RecordBatchReceiverStream::builder(source.schema(), ahead);
    let sender = builder.tx();
    builder.spawn(async move {
        while let Some(batch) = source.next().await {
            let failed = batch.is_err();
            if sender.send(batch).await.is_err() || failed {
                break;
            }
        }
        Ok(())
    });
    builder.build()
}
