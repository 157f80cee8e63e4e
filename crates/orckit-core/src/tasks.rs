//! Parallel work whose results are taken in order.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// Each job that is started ahead may hold a file open.
const MAX_AHEAD: usize = 64;

type Job = Box<dyn FnOnce() + Send>;

/// A job that is run by whichever thread gets to it first.
struct Claimable {
    job: Mutex<Option<Job>>,
    claimed: AtomicBool,
}

impl Claimable {
    fn claim(&self) -> Option<Job> {
        if self.claimed.load(Ordering::Relaxed) {
            return None;
        }
        self.claimed.store(true, Ordering::Relaxed);
        self.job.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn run(&self) -> bool {
        self.claim().map(|job| job()).is_some()
    }
}

struct Task<T> {
    job: Arc<Claimable>,
    result: Receiver<std::thread::Result<T>>,
}

/// A queue of closures that run on the rayon pool and hand back their results in order.
///
/// The caller bounds memory by keeping [`len`](Self::len) small. A caller that waits runs queued
/// work itself, so a pool of one thread cannot deadlock. Dropping the queue cancels the closures
/// that have not started.
///
/// A queue with closures under way must not move into a new pool task, unless those closures never
/// use the pool. A thread that waits inside one of them could take up that task, and wait for itself.
///
/// ```
/// let mut tasks = orckit_core::OrderedTasks::new();
/// (1..=3).for_each(|n| tasks.push(move || n * n));
/// assert_eq!(std::iter::from_fn(|| tasks.pop()).collect::<Vec<_>>(), [1, 4, 9]);
/// ```
pub struct OrderedTasks<T> {
    queue: VecDeque<Task<T>>,
    parallel: bool,
}

impl<T: Send + 'static> OrderedTasks<T> {
    /// An empty queue on the rayon pool.
    pub fn new() -> Self {
        Self::with_parallel(true)
    }

    /// An empty queue. Unless `parallel`, each closure runs on the thread that pops it.
    pub fn with_parallel(parallel: bool) -> Self {
        Self { queue: VecDeque::new(), parallel }
    }

    /// How many closures can run at once.
    pub fn threads(&self) -> usize {
        if self.parallel { rayon::current_num_threads() } else { 1 }
    }

    /// How many results have yet to be taken.
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Starts `work`; its result comes after all the others.
    pub fn push(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        let task = self.start(work);
        self.queue.push_back(task);
    }

    /// Starts `work`; its result comes before all the others.
    pub fn push_front(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        let task = self.start(work);
        self.queue.push_front(task);
    }

    /// The result of the next of the `waiting` jobs, such as files to open. A few `light` ones
    /// are started ahead. Any other runs on this thread, when its turn comes.
    pub fn next_of<W: FnOnce() -> T + Send + 'static>(
        &mut self,
        waiting: &mut VecDeque<usize>,
        light: impl Fn(usize) -> bool,
        work: impl Fn(usize) -> W,
    ) -> Option<T> {
        while self.len() < MAX_AHEAD.min(2 * self.threads())
            && let Some(job) = waiting.pop_front_if(|job| light(*job))
        {
            self.push(work(job));
        }
        self.pop().or_else(|| waiting.pop_front().map(|job| work(job)()))
    }

    fn start(&self, work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
        let (sender, result) = sync_channel(1);
        let job: Job = Box::new(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
        let job = Arc::new(Claimable { job: Mutex::new(Some(job)), claimed: false.into() });
        if self.threads() > 1 {
            let job = job.clone();
            rayon::spawn_fifo(move || _ = job.run());
        }
        Task { job, result }
    }

    /// The oldest result if it is ready, without waiting.
    pub fn try_pop(&mut self) -> Option<T> {
        let result = self.queue.front()?.result.try_recv().ok()?;
        self.queue.pop_front();
        Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Waits for the oldest result; `None` if the queue is empty.
    pub fn pop(&mut self) -> Option<T> {
        let task = self.queue.pop_front()?;
        task.job.run();
        let result = loop {
            if let Ok(result) = task.result.try_recv() {
                break result;
            }
            if self.queue.iter().any(|later| later.job.run()) {
                continue;
            }
            let Some(yielded) = rayon::yield_now() else {
                break task.result.recv().expect("a claimed job always sends its result");
            };
            let helped = yielded == rayon::Yield::Executed;
            // The timeout lets this thread take up work that the running job spawns.
            if !helped && let Ok(result) = task.result.recv_timeout(Duration::from_micros(200)) {
                break result;
            }
        };
        Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

impl<T: Send + 'static> Default for OrderedTasks<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for OrderedTasks<T> {
    fn drop(&mut self) {
        self.queue.iter().for_each(|task| drop(task.job.claim()));
    }
}
