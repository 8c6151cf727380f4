//! A thread apart from the scenes, which goes on when one of them has stalled.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, RuntimeFlavor};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const WAKE_PERIOD: Duration = Duration::from_millis(250);

/// Runs the `admin` listener, if there is one, until the server has stopped. The tracker waits for that.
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
    // One worker at a time waits for sockets and timers. If it then runs a scene that stalls, none takes
    // over until it is given a task.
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
