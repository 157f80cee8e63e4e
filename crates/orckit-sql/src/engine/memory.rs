//! The memory that a query's operators share.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::{
    FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use super::{Job, spill};

const MAX_FLOOR_BYTES: usize = 16 << 20;

/// DataFusion's fair pool, except where a refusal would end a query only because of what its
/// other operators happen to hold at that moment.
#[derive(Debug)]
pub(super) struct Pool {
    fair: FairSpillPool,
    limit: usize,
    /// Whether this is the query's last attempt.
    sparing: bool,
    history: Mutex<History>,
}

#[derive(Debug, Default)]
struct History {
    answering: bool,
    /// Whether an operator that cannot spill has been refused, and so may have failed.
    refused: bool,
}

impl Pool {
    pub fn new(limit: usize, sparing: bool) -> Self {
        Self { fair: FairSpillPool::new(limit), limit, sparing, history: Mutex::default() }
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells whether a failure that another attempt could avoid may already be on its way.
    fn start_answering(&self) -> bool {
        let mut history = self.history();
        history.answering = true;
        history.refused && !self.sparing
    }

    fn forgives(&self, history: &History, held: &MemoryReservation, additional: usize) -> bool {
        let (wanted, consumer) = (held.size() + additional, held.consumer());
        // An operator that has spilled everything still needs room for a few batches.
        let small = wanted <= MAX_FLOOR_BYTES.min(self.limit / 4);
        // The merge of a sort's partitions holds a few batches of each, and cannot do with less.
        let last_merge = consumer.name().starts_with("SortPreservingMerge");
        // The merge within one reserves again the rows that the sort holds.
        let merge = consumer.name().starts_with("ExternalSorterMerge") && wanted <= self.limit;
        // Once rows have gone out, a query cannot start again.
        let excused = match history.answering {
            true => merge || (self.reserved() + additional) / 2 <= self.limit,
            false => merge && self.sparing,
        };
        small || last_merge || excused && !consumer.can_spill()
    }
}

/// The job's `batches`. Operators work ahead, so a failure for lack of memory can come out behind
/// the first rows. Where that is possible, the rows wait on disk until all have been made.
pub(super) fn answer(batches: SendableRecordBatchStream, job: &Job) -> SendableRecordBatchStream {
    let (schema, context, irrevocable) = (batches.schema(), job.context.clone(), job.irrevocable);
    let own_schema = schema.clone();
    let answer = stream::once(async move {
        let (first, rest) = batches.fuse().into_future().await;
        let batches = stream::iter(first.transpose()?.map(Ok)).chain(rest).boxed();
        let in_doubt = context.memory_pool().downcast_ref().is_some_and(Pool::start_answering);
        match in_doubt && irrevocable {
            true => spill::gathered(batches, own_schema, &context).await,
            false => Ok(batches),
        }
    });
    Box::pin(RecordBatchStreamAdapter::new(schema, answer.try_flatten()))
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fair.fmt(f)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        self.fair.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.fair.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.fair.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.fair.grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.fair.shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        let mut history = self.history();
        if self.forgives(&history, reservation, additional) {
            self.grow(reservation, additional);
            return Ok(());
        }
        let granted = self.fair.try_grow(reservation, additional);
        history.refused |= granted.is_err() && !reservation.consumer().can_spill();
        granted
    }

    fn reserved(&self) -> usize {
        self.fair.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.fair.memory_limit()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use datafusion::arrow::array::{ArrayRef, Int32Array, RecordBatch};
    use datafusion::error::DataFusionError::ResourcesExhausted;
    use datafusion::logical_expr::LogicalPlanBuilder;

    use super::*;
    use crate::engine::Engine;

    const LIMIT: usize = 1 << 20;

    /// Which items of an answer are rows, when an operator has first asked for `bytes`.
    fn answered(sparing: bool, operator: &str, bytes: usize, fails: bool) -> (bool, Vec<bool>) {
        let engine = Engine::new(1, LIMIT, None, Default::default()).unwrap();
        let plan = LogicalPlanBuilder::empty(false).build().unwrap();
        let mut job = engine.prepare(engine.state(sparing).unwrap(), &plan).unwrap();
        job.irrevocable = true;
        let pool = job.context.memory_pool();
        let neighbour = MemoryConsumer::new("neighbour").register(pool);
        neighbour.grow(LIMIT / 2);
        let granted = MemoryConsumer::new(operator).register(pool).try_grow(bytes).is_ok();

        let column: ArrayRef = Arc::new(Int32Array::from(vec![1]));
        let batch = RecordBatch::try_from_iter([("n", column)]).unwrap();
        let last = if fails { Err(ResourcesExhausted(String::new())) } else { Ok(batch.clone()) };
        let batches =
            RecordBatchStreamAdapter::new(batch.schema(), stream::iter([Ok(batch), last]));
        let items = answer(Box::pin(batches), &job).map(|item| item.is_ok()).collect();
        (granted, engine.runtime.block_on(items))
    }

    #[test]
    fn no_row_goes_out_ahead_of_a_refusal() {
        assert_eq!(answered(false, "ExternalSorterMerge[0]", LIMIT, true), (false, vec![false]));
        assert_eq!(
            answered(false, "ExternalSorterMerge[0]", LIMIT, false),
            (false, vec![true, true])
        );
        assert_eq!(
            answered(false, "ExternalSorterMerge[0]", LIMIT / 2, true),
            (true, vec![true, false])
        );
    }

    #[test]
    fn the_last_attempt_grants_only_merges_what_a_neighbour_holds() {
        assert!(answered(true, "ExternalSorterMerge[0]", LIMIT, false).0);
        assert!(!answered(true, "ExternalSorterMerge[0]", LIMIT + 1, false).0);
        assert!(!answered(true, "CrossJoinExec", LIMIT, false).0);
    }

    #[test]
    fn the_merge_of_sorted_partitions_is_never_refused() {
        assert!(answered(false, "SortPreservingMergeExec[0]", 3 * LIMIT, false).0);
    }
}
