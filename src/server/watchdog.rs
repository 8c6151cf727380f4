//! A thread outside the scenes' runtime, which keeps working when a scene has stalled.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, RuntimeFlavor};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const WAKE_PERIOD: Duration = Duration::from_millis(250);

/// Starts the thread. It runs the `admin` listener, if there is one, until the server has stopped.
/// The returned tracker waits for the thread to finish.
pub(super) fn start(
    admin: Option<impl Future<Output = ()> + Send + 'static>,
    scene_runtime: tokio::runtime::Handle,
    stop: CancellationToken,
) -> io::Result<TaskTracker> {
    let (tracker, has_workers) =
        (TaskTracker::new(), scene_runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
    tracker.close();
    if admin.is_none() && !has_workers {
        return Ok(tracker);
    }
    // Only one tokio worker at a time polls sockets and timers. If that worker runs a scene that
    // stalls, no other worker takes over until it gets a task. So give the runtime an empty task
    // regularly.
    let wake_workers = async move {
        while has_workers
            && stop.run_until_cancelled(tokio::time::sleep(WAKE_PERIOD)).await.is_some()
        {
            scene_runtime.spawn(async {});
        }
    };
    let ((started, outcome), token) = (std::sync::mpsc::channel(), tracker.token());
    std::thread::Builder::new().name("admin".into()).spawn(move || {
        let runtime = match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime,
            Err(error) => return drop(started.send(Err(error))),
        };
        _ = started.send(Ok(()));
        runtime.block_on(async {
            tokio::join!(futures_util::future::OptionFuture::from(admin), wake_workers)
        });
        runtime.shutdown_background();
        drop(token);
    })?;
    outcome.recv().map_err(io::Error::other)?.and(Ok(tracker))
}
