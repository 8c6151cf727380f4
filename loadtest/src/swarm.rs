//! The state that all the bots of a run share.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tokio_util::sync::CancellationToken;
use waystride::client::{Connection, ConnectionError};
use waystride::proto::Hello;

use crate::audit::{TruePositions, ViewSample};
use crate::frame_filter::FrameFilter;
use crate::history::History;
use crate::options::Options;
use crate::play_area::PlayArea;
use crate::stats::Stats;
use crate::transport::Transport;
use crate::util::{Error, lock};

/// The most seconds of view samples that can wait for the audit. Any more are dropped without a
/// check.
const AUDIT_BACKLOG: usize = 8;

/// What all the bots share.
pub struct Swarm {
    pub options: Options,
    pub address: SocketAddr,
    transport: Transport,
    pub scene: String,
    pub play_area: PlayArea,
    pub history: History,
    pub stats: Mutex<Stats>,
    /// Cancelled when all the bots are to reconnect.
    pub storm: CancellationToken,
    frame_filters: Vec<Arc<FrameFilter>>,
    view_range: f64,
    measuring: AtomicBool,
    samples: Mutex<Vec<ViewSample>>,
}

impl Swarm {
    /// Joins once, to download the scene's terrain and settings.
    pub async fn discover(options: Options) -> Result<Self, Error> {
        let hello = Hello {
            scene: options.scene.clone().unwrap_or_default(),
            name: "scout".into(),
            ..Hello::default()
        };
        let (transport, addr) = (Transport::new(&options.addr)?, &options.addr);
        if !transport.is_plain_tcp() && !options.nuisance.is_empty() {
            return Err("--nuisance needs a plain TCP address".into());
        }
        let join = async {
            let mut joined = Err(ConnectionError::Io(std::io::ErrorKind::NotFound.into()));
            for address in tokio::net::lookup_host(&transport.authority).await? {
                joined = transport.join(address, hello.clone()).await.map(|it| (it, address));
                if !matches!(joined, Err(ConnectionError::Io(_))) {
                    break;
                }
            }
            joined
        };
        let (mut client, address) = join.await.map_err(|error| match error {
            ConnectionError::Io(error) => {
                format!("cannot connect to {addr}: {error}; is the server running there?")
            }
            error => format!("cannot join at {addr}: {error}"),
        })?;
        let terrain = client.download_terrain().await?;
        let (welcome, address) =
            (client.welcome().clone(), client.server_address().unwrap_or(address));
        client.leave().await?;
        let threads =
            std::thread::available_parallelism().map_or(1, usize::from).div_ceil(2).min(8);
        Ok(Self {
            storm: CancellationToken::new(),
            frame_filters: (0..threads).map(|_| FrameFilter::start()).collect::<Result<_, _>>()?,
            address,
            transport,
            scene: welcome.scene,
            play_area: PlayArea::new(terrain, options.area_per_bot * f64::from(options.bots)),
            history: History::new(options.bots as usize),
            stats: Mutex::default(),
            view_range: f64::from(welcome.view_range) / 100.0,
            measuring: AtomicBool::new(false),
            samples: Mutex::default(),
            options,
        })
    }

    /// The Hello of a guest at a random position in the play area.
    pub fn hello(&self, name: &str, rng: &mut Rng) -> Hello {
        let position = self.play_area.place(rng).map(Into::into);
        Hello { scene: self.scene.clone(), name: name.into(), position, ..Hello::default() }
    }

    pub async fn connect(&self, bot: usize, hello: Hello) -> Result<Connection, ConnectionError> {
        let hello = Hello { compact: Some(!self.options.plain_frames), ..hello };
        if self.options.decodes_everything(bot) || !self.transport.is_plain_tcp() {
            return self.transport.join(self.address, hello).await;
        }
        let frame_filter = &self.frame_filters[bot % self.frame_filters.len()];
        Connection::join_over(frame_filter.connect(self.address).await?, hello).await
    }

    /// The bytes that the frame filters have dropped since the last call.
    pub fn take_skipped_bytes(&self) -> i64 {
        self.frame_filters.iter().map(|frame_filter| frame_filter.take_skipped_bytes()).sum()
    }

    pub fn set_measuring(&self, is_measuring: bool) {
        self.measuring.store(is_measuring, Ordering::Relaxed);
    }

    pub fn is_measuring(&self) -> bool {
        self.measuring.load(Ordering::Relaxed)
    }

    pub fn submit(&self, sample: ViewSample) {
        let mut samples = lock(&self.samples);
        if samples.len() < AUDIT_BACKLOG * self.options.bots as usize {
            samples.push(sample);
        }
    }

    pub fn record_disconnect(&self, error: &ConnectionError) {
        let mut stats = lock(&self.stats);
        stats.disconnects += 1;
        stats.view_errors += u64::from(matches!(error, ConnectionError::View(_)));
        stats.note(format!("a bot lost its connection: {error}"));
    }

    /// Checks the view samples that are at least `delay_ms` older than the newest.
    pub fn audit(&self, delay_ms: u64) {
        let mut by_tick: BTreeMap<u64, Vec<ViewSample>> = BTreeMap::new();
        let mut waiting = lock(&self.samples);
        let newest_ms = waiting.iter().map(|sample| sample.time_ms).max().unwrap_or(0);
        for sample in waiting.extract_if(.., |sample| sample.time_ms + delay_ms <= newest_ms) {
            by_tick.entry(sample.time_ms).or_default().push(sample);
        }
        drop(waiting);
        for (time_ms, samples) in by_tick {
            let truth = TruePositions::new(
                self.history.positions(time_ms),
                self.view_range,
                self.options.max_visible,
            );
            for sample in samples {
                let Some(errors) = truth.check(&sample) else { continue };
                let mut stats = lock(&self.stats);
                stats.views_checked += 1;
                stats.units_seen += sample.units.len().saturating_sub(1) as u64;
                for error in errors {
                    stats.view_error(error);
                }
            }
        }
    }
}
