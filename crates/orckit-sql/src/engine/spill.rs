//! Where a query's operators spill.

use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::disk_manager::{DiskManager, DiskManagerMode};
use datafusion::execution::{SpillFile, TaskContext, TempFileFactory};
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use orckit_io::ScratchFolder;

/// DataFusion's spill files, in a folder that a later run clears if this one is killed. Most
/// queries never spill, so the folder is made with the first file.
#[derive(Default)]
pub(super) struct SpillFolder(Mutex<Option<(Arc<DiskManager>, ScratchFolder)>>);

impl TempFileFactory for SpillFolder {
    fn create_temp_file(&self, purpose: &str) -> Result<Arc<dyn SpillFile>> {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (files, _) = match &mut *made {
            Some(made) => made,
            none => {
                let folder = ScratchFolder::create().map_err(crate::Error::from)?;
                let files = DiskManager::builder()
                    .with_mode(DiskManagerMode::Directories(vec![folder.path()]))
                    .with_max_temp_directory_size(u64::MAX);
                none.insert((files.build()?.into(), folder))
            }
        };
        files.create_tmp_file(purpose)
    }
}

type Batches = BoxStream<'static, Result<RecordBatch>>;

/// The same batches, read back from a spill file once the last has come.
pub(super) async fn gathered(
    mut batches: Batches,
    schema: SchemaRef,
    context: &TaskContext,
) -> Result<Batches> {
    let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
    let manager = SpillManager::new(context.runtime_env(), metrics, schema);
    let mut file = manager.create_in_progress_file("a query's result")?;
    while let Some(batch) = batches.try_next().await? {
        file.append_batch(&batch)?;
    }
    match file.finish()? {
        Some(file) => Ok(manager.read_spill_as_stream(file, None)?.boxed()),
        None => Ok(futures::stream::empty().boxed()),
    }
}
