//! Connections to Valkey, and the script that makes every change there.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use metrics::Counter;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Cmd, ErrorKind, FromRedisValue, RedisError, RedisResult, Script,
    ServerErrorKind,
};
use tokio::runtime::Handle;
use tokio::sync::Mutex;

use crate::config;

const SCRIPT: &str = concat!(
    include_str!("lua/base.lua"),
    include_str!("lua/scenes.lua"),
    include_str!("lua/nodes.lua"),
    include_str!("lua/players.lua"),
    include_str!("lua/events.lua"),
    include_str!("lua/outgoing.lua"),
    include_str!("lua/store.lua"),
    include_str!("lua/main.lua"),
);
/// A connection that has been unused for this long may have been closed, by a restart or a `timeout`.
const IDLE: Duration = Duration::from_millis(900);
/// The least that Valkey is expected to get through in a second.
const ARGUMENTS_A_SECOND: u32 = 50_000;

/// Why a call to Valkey failed. It may have taken effect all the same.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ClusterError {
    #[error("{0}")]
    Failed(String),
    #[error("this node has lost its lease")]
    LeaseLost,
}

/// One world, on one Valkey.
pub(super) struct Valkey {
    client: redis::Client,
    script: Script,
    /// In braces, so that a proxy which shards keeps the keys together.
    prefix: String,
    /// How long an answer may take.
    pub time_limit: Duration,
    /// Where connections run, so that busy scenes cannot delay them.
    pub runtime: Handle,
    /// Calls that failed, and calls that did not.
    calls: [Counter; 2],
}

impl Valkey {
    pub fn new(settings: &config::Cluster, runtime: Handle, calls: [Counter; 2]) -> Arc<Self> {
        Arc::new(Self {
            client: settings.valkey.0.clone(),
            script: Script::new(SCRIPT),
            prefix: format!("{{{}}}:", settings.name),
            time_limit: settings.lease / 4,
            runtime,
            calls,
        })
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// A call to the script, for its arguments to be added.
    pub fn operation(&self, name: &str) -> Cmd {
        let mut call = redis::cmd("EVALSHA");
        call.arg(self.script.get_hash()).arg(1).arg(self.key("world")).arg(name);
        call
    }

    fn explain(&self, error: &RedisError) -> ClusterError {
        let address = self.client.get_connection_info().addr();
        ClusterError::Failed(match error.code() {
            Some("GONE") => return ClusterError::LeaseLost,
            Some("REFUSED") => error.detail().unwrap_or_default().into(),
            _ if error.is_io_error() => format!("Valkey at {address} cannot be reached: {error}"),
            _ => format!("Valkey at {address} answers with an error: {error}"),
        })
    }
}

/// A connection that is made when it is needed, and again after a failure.
pub(super) struct ValkeyConnection {
    pub valkey: Arc<Valkey>,
    /// With a number that tells it from the last, and when it was last used.
    open: Mutex<(u64, Option<(MultiplexedConnection, Instant)>)>,
}

impl ValkeyConnection {
    pub fn new(valkey: &Arc<Valkey>) -> Self {
        Self { valkey: Arc::clone(valkey), open: Mutex::default() }
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, ClusterError> {
        let work = Duration::from_secs(command.args_iter().len() as u64) / ARGUMENTS_A_SECOND;
        self.wait_for(command, work).await
    }

    /// As [`query`](Self::query), for a command that may take `longer`.
    pub async fn wait_for<T: FromRedisValue>(
        &self,
        command: &Cmd,
        longer: Duration,
    ) -> Result<T, ClusterError> {
        let (limit, mut used) = (self.valkey.time_limit + longer, None);
        let answer = tokio::time::timeout(limit, self.send(command, &mut used)).await;
        let silence = || io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {limit:?}"));
        let answer = answer.unwrap_or_else(|_| Err(silence().into()));
        self.valkey.calls[usize::from(answer.is_ok())].increment(1);
        // After any error, since one that answers may have become a replica.
        if answer.is_err()
            && let Ok(mut open) = self.open.try_lock()
            && Some(open.0) == used
        {
            open.1 = None;
        }
        answer.map_err(|error| self.valkey.explain(&error))
    }

    async fn send<T: FromRedisValue>(
        &self,
        command: &Cmd,
        used: &mut Option<u64>,
    ) -> RedisResult<T> {
        let (number, mut connection) = self.connect().await?;
        *used = Some(number);
        match command.query_async(&mut connection).await {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                self.valkey.script.load_async(&mut connection).await?;
                command.query_async(&mut connection).await
            }
            answer => answer,
        }
    }

    async fn connect(&self) -> RedisResult<(u64, MultiplexedConnection)> {
        let (number, open) = &mut *self.open.lock().await;
        // Taken out, so that one which does not answer in time is gone too.
        if let Some((mut connection, used)) = open.take()
            && (used.elapsed() < IDLE
                || redis::cmd("PING").exec_async(&mut connection).await.is_ok())
        {
            return Ok((*number, open.insert((connection, Instant::now())).0.clone()));
        }
        // The crate's own limit is half a second for any answer.
        let config = AsyncConnectionConfig::new()
            .set_response_timeout(None)
            .set_connection_timeout(Some(self.valkey.time_limit));
        let client = self.valkey.client.clone();
        let connect =
            async move { client.get_multiplexed_async_connection_with_config(&config).await };
        let connection = self.valkey.runtime.spawn(connect).await.map_err(io::Error::other)??;
        *number += 1;
        Ok((*number, open.insert((connection, Instant::now())).0.clone()))
    }

    /// Up to `count` entries of a stream from after a number, each with its own. If there are none, it waits a while.
    pub async fn read<T: FromRedisValue>(
        &self,
        stream: &str,
        after: u64,
        count: usize,
    ) -> Result<Vec<(u64, T)>, ClusterError> {
        const BLOCK: Duration = Duration::from_secs(1);
        let mut read = redis::cmd("XREAD");
        read.arg("COUNT").arg(count).arg("BLOCK").arg(BLOCK.as_millis() as u64);
        read.arg("STREAMS").arg(self.valkey.key(stream)).arg(format!("{after}-0"));
        // Twice, since a read that was cancelled may still be ahead of this one.
        type Named<T> = Vec<(String, T)>;
        let streams: Option<Named<Named<T>>> = self.wait_for(&read, 2 * BLOCK).await?;
        let number = |id: &str| id.split('-').next()?.parse().ok();
        let entries = streams.into_iter().flatten().flat_map(|(_, entries)| entries);
        Ok(entries.filter_map(|(id, fields)| Some((number(&id)?, fields))).collect())
    }
}
