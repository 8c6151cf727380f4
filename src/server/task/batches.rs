//! Runs batches of commands for a scene's task, for as long as a tick can spare.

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

/// The most bytes in a batch's outcomes. It is what a gRPC client takes by default.
const MAX_ANSWER_BYTES: usize = 4 << 20;
/// Once that is this near, there is room only for the outcomes that give nothing.
const SPARE_BYTES: usize = 1 << 20;
/// Each is a copy of the scene's obstacles.
const MAX_GROUNDS: usize = 4;

/// A batch that has run.
#[derive(Default)]
pub(in crate::server) struct BatchResult {
    pub outcomes: Vec<Outcome>,
    pub bytes: usize,
    pub time_ms: u64,
    /// The commands that changed something stored, and word of its storing.
    pub stored: Vec<usize>,
    pub receipt: Option<Pending<()>>,
    /// The searches that are left to the caller's task.
    pub paths: Vec<(usize, PathQuery)>,
}

pub(in crate::server) struct BatchJob {
    commands: std::vec::IntoIter<Command>,
    pub done: BatchResult,
    /// How many states of the ground its searches hold on to.
    grounds: usize,
    /// Those that it would transfer to, if they were there.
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

/// An outcome, or a failure in its place if the batch's answer, of `bytes` so far, has no room for it.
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
    /// One that the last tick had no time to finish.
    begun: Option<BatchJob>,
}

impl Batches {
    pub fn new(queue: mpsc::Receiver<BatchJob>) -> Self {
        Self { queue, begun: None }
    }

    pub fn is_empty(&self) -> bool {
        self.begun.is_none() && self.queue.is_empty()
    }

    /// Takes no new ones.
    pub fn close(&mut self) {
        self.queue.close();
    }

    /// Fails those that are waiting, for a scene that cannot run them.
    pub fn drop_waiting(&mut self) {
        while self.queue.try_recv().is_ok() {}
    }

    /// Fails the batch whose first part went with a scene that panicked.
    pub fn drop_begun(&mut self) {
        self.begun = None;
    }

    /// Returns the batches that it finished. It runs one command at least.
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
                // A unit that is spawned and then hidden must not be published in between.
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
