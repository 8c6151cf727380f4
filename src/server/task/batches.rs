//! Runs batches of commands for a scene's task, within the time that a tick has for them.

use std::collections::HashSet;

use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use crate::net::no_scene;
use crate::proto::control::command::Action;
use crate::proto::control::failure::Code;
use crate::proto::control::{Command, Outcome};
use crate::record::LiveScene;
use crate::scene::PathQuery;
use crate::store::Pending;

/// The most bytes in a batch's outcomes. It is the default message limit of gRPC clients.
const MAX_ANSWER_BYTES: usize = 4 << 20;
/// This much of `MAX_ANSWER_BYTES` is reserved for outcomes that return no data.
const SPARE_BYTES: usize = 1 << 20;
/// The most states of the ground that one batch's searches may use. Each state is a copy of the
/// scene's obstacles.
const MAX_GROUNDS: usize = 4;

/// The result of a batch.
#[derive(Default)]
pub(in crate::server) struct BatchResult {
    pub outcomes: Vec<Outcome>,
    pub bytes: usize,
    pub time_ms: u64,
    /// The indices of the commands that changed stored data. `receipt` reports when the changes are
    /// written.
    pub stored: Vec<usize>,
    pub receipt: Option<Pending<()>>,
    /// The path searches, which the caller's task runs outside the tick.
    pub paths: Vec<(usize, PathQuery)>,
}

pub(in crate::server) struct BatchJob {
    commands: std::vec::IntoIter<Command>,
    pub done: BatchResult,
    /// How many states of the ground this batch's searches keep in memory.
    grounds: usize,
    /// The transfer destinations in this batch that do not exist.
    unknown_scenes: HashSet<String>,
    reply: oneshot::Sender<BatchResult>,
}

impl BatchJob {
    pub fn new(
        commands: Vec<Command>,
        unknown_scenes: HashSet<String>,
    ) -> (Self, oneshot::Receiver<BatchResult>) {
        let (reply, answer) = oneshot::channel();
        (
            Self {
                commands: commands.into_iter(),
                done: BatchResult::default(),
                grounds: 0,
                unknown_scenes,
                reply,
            },
            answer,
        )
    }

    pub fn answer(self) {
        _ = self.reply.send(self.done);
    }

    fn run(&mut self, command: &Command, scene: &mut LiveScene) -> Outcome {
        let (index, changes) = (self.done.outcomes.len(), scene.stored_changes());
        let outcome = match &command.action {
            Some(Action::FindPath(query)) => match scene.path_query(query) {
                Ok(query) => {
                    let is_new =
                        self.done.paths.last().is_none_or(|(_, last)| !last.shares_ground(&query));
                    self.grounds += usize::from(is_new);
                    if self.grounds > MAX_GROUNDS {
                        return Outcome::failed(
                            Code::InvalidArgument,
                            "a batch may ask for paths on 4 states of the ground; put its FindPaths together",
                        );
                    }
                    self.done.paths.push((index, query));
                    Outcome::default()
                }
                Err(error) => error.into(),
            },
            Some(Action::Transfer(order)) if self.unknown_scenes.contains(&order.scene) => {
                Outcome::failed(Code::NotFound, no_scene(&order.scene))
            }
            _ => scene.execute(command),
        };
        if scene.stored_changes() != changes {
            self.done.stored.push(index);
        }
        fit(outcome, &mut self.done.bytes)
    }
}

/// Adds an outcome's size to `bytes`, the size of the response so far. If the outcome does not fit,
/// returns a failure instead.
pub(in crate::server) fn fit(outcome: Outcome, bytes: &mut usize) -> Outcome {
    let gives = !outcome.units.is_empty() || !outcome.cells.is_empty() || !outcome.path.is_empty();
    if gives && *bytes + outcome.encoded_len() > MAX_ANSWER_BYTES - SPARE_BYTES {
        return Outcome::failed(
            Code::InvalidArgument,
            "a batch's answers may have 3 MiB; ask for less at once",
        );
    }
    *bytes += outcome.encoded_len();
    outcome
}

pub(in crate::server) struct Batches {
    queue: mpsc::Receiver<BatchJob>,
    /// A batch that the last tick had no time to finish.
    begun: Option<BatchJob>,
}

impl Batches {
    pub fn new(queue: mpsc::Receiver<BatchJob>) -> Self {
        Self { queue, begun: None }
    }

    pub fn is_empty(&self) -> bool {
        self.begun.is_none() && self.queue.is_empty()
    }

    /// Stops accepting new batches.
    pub fn close(&mut self) {
        self.queue.close();
    }

    /// Fails the waiting batches, because the scene cannot run them.
    pub fn drop_waiting(&mut self) {
        while self.queue.try_recv().is_ok() {}
    }

    /// Fails the partly run batch, because the effects of its first part were lost in a panic.
    pub fn drop_begun(&mut self) {
        self.begun = None;
    }

    /// Runs commands until the time `until`, and returns the batches that are finished. It runs at
    /// least one command if any is waiting.
    pub fn run(
        &mut self,
        scene: &mut LiveScene,
        until: Instant,
        mut before_each: impl FnMut(&mut LiveScene),
    ) -> Vec<BatchJob> {
        let mut finished = Vec::new();
        while let Some(mut job) = self.begun.take().or_else(|| self.queue.try_recv().ok()) {
            before_each(scene);
            let mut is_late = false;
            while !is_late && let Some(command) = job.commands.next() {
                let outcome = job.run(&command, scene);
                job.done.outcomes.push(outcome);
                // Never pause before a SetVisibility. A unit that is spawned and then hidden must
                // not be published between the two commands.
                let next = job.commands.as_slice().first().and_then(|next| next.action.as_ref());
                is_late =
                    Instant::now() >= until && !matches!(next, Some(Action::SetVisibility(_)));
            }
            job.done.time_ms = scene.now_ms();
            if job.commands.len() == 0 {
                finished.push(job)
            } else {
                self.begun = Some(job)
            }
            if is_late || Instant::now() >= until {
                break;
            }
        }
        finished
    }
}
