//! Bytes into the sessions of a whole server, on a made-up clock.
//!
//! The input is records of an operation, a length and that many bytes. An operation's lowest bit picks
//! one of two clients.

use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};
use tokio::time::sleep;
use waystride::client::View;
use waystride::config::Config;
use waystride::map::{Map, Options};
use waystride::proto::client_frame::Request;
use waystride::proto::scene_event::Kind;
use waystride::proto::{ClientFrame, Hello, Point, ServerFrame, Welcome};
use waystride::scene::{Scene, Settings};
use waystride::server::Server;
use waystride::terrain::Terrain;

const TICK: Duration = Duration::from_millis(50);

/// One with water and pillars, and one with storeys and a body.
static GROUNDS: LazyLock<[(&str, Arc<Terrain>); 2]> = LazyLock::new(|| {
    let mut coarse = Options::default();
    (coarse.cell_size, coarse.keep_triangles) = (Some(1.0), true);
    [
        ("marsh.tmx", &include_bytes!("../../maps/marsh.tmx")[..]),
        ("keep.obj", include_bytes!("../../maps/keep.obj")),
    ]
    .map(|(name, bytes)| {
        (name, Arc::new(Map::decode(bytes.into(), Path::new(name), &coarse).unwrap().terrain))
    })
});

#[derive(Default)]
struct Client {
    stream: Option<DuplexStream>,
    unread: Vec<u8>,
    welcome: Welcome,
    view: View,
}

impl Client {
    fn connect(&mut self, server: &Server) {
        let (near, far) = tokio::io::duplex(1 << 20);
        server.attach(far);
        (self.stream, self.unread) = (Some(near), Vec::new());
    }

    fn write(&mut self, bytes: &[u8]) {
        let context = &mut Context::from_waker(Waker::noop());
        self.stream.iter_mut().for_each(|stream| _ = Pin::new(stream).poll_write(context, bytes));
    }

    fn send(&mut self, frame: &[u8]) {
        self.write(&[&(frame.len() as u32).to_be_bytes(), frame].concat());
    }

    /// Whatever was sent to it, the server's frames must keep the protocol's promises.
    fn read(&mut self) {
        let (context, mut buffer) = (&mut Context::from_waker(Waker::noop()), [0; 4096]);
        while let Some(stream) = &mut self.stream {
            let mut buffer = ReadBuf::new(&mut buffer);
            match Pin::new(stream).poll_read(context, &mut buffer) {
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() => {
                    self.unread.extend(buffer.filled())
                }
                _ => break,
            }
        }
        while let Some((length, rest)) = self.unread.split_first_chunk()
            && let Some(bytes) = rest.get(..u32::from_be_bytes(*length) as usize)
        {
            let frame = ServerFrame::decode(bytes).unwrap();
            self.unread.drain(..4 + bytes.len());
            self.view.apply(&frame).unwrap();
            for event in frame.events {
                match event.kind.unwrap() {
                    Kind::Welcome(welcome) => self.welcome = welcome,
                    Kind::Correction(correction) => self.welcome.epoch = correction.epoch,
                    _ => {}
                }
            }
        }
    }

    /// Gives a request the hero's id and epoch, and takes its points as offsets from the hero.
    fn aim(&self, request: &mut Request, now_ms: f64) {
        let hero = self.view.unit(self.welcome.unit).map(|hero| Point::from(hero.position(now_ms)));
        let Point { x, y, z } = hero.unwrap_or_default();
        let (unit, epoch, points, route) = match request {
            Request::Move(it) => (&mut it.unit, &mut it.epoch, vec![], &mut it.route[..]),
            Request::Trail(it) => (&mut it.unit, &mut it.epoch, vec![], &mut it.points[..]),
            Request::Jump(it) => (&mut it.unit, &mut it.epoch, vec![], &mut it.route[..]),
            Request::Stop(it) => (&mut it.unit, &mut it.epoch, vec![&mut it.position], &mut [][..]),
            Request::Steer(it) => {
                (&mut it.unit, &mut it.epoch, vec![&mut it.position], &mut [][..])
            }
            Request::GoTo(it) => {
                (&mut it.unit, &mut it.epoch, vec![&mut it.position, &mut it.goal], &mut [][..])
            }
            _ => return,
        };
        (*unit, *epoch) = (self.welcome.unit, self.welcome.epoch);
        let points = points.into_iter().flatten().flat_map(|Point { x, y, z }| [x, y, z]);
        for (number, offset) in points.chain(route).zip([x, y, z].into_iter().cycle()) {
            *number = number.wrapping_add(offset);
        }
    }
}

pub fn play(bytes: &[u8]) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(converse(bytes));
}

async fn converse(mut bytes: &[u8]) {
    let mut config =
        Config::parse("[listen]\n[[scene]]\nname = \"a\"\nsize = [1, 1]", "fuzz.toml").unwrap();
    *config.scenes_mut() = Vec::from(GROUNDS.clone().map(|(name, terrain)| {
        let mut settings = Settings::new(name);
        (settings.grace_ms, settings.view_range, settings.path_steps) = (200, 10.0, 500);
        settings.body = terrain.has_storeys().then(Default::default);
        Scene::new(settings, terrain).unwrap()
    }));
    let (server, started) = (Server::start(config).unwrap(), tokio::time::Instant::now());
    let mut clients = [Client::default(), Client::default()];
    while let [operation, length, rest @ ..] = bytes {
        let (client, data);
        (data, bytes) = rest.split_at(rest.len().min((*length).into()));
        client = &mut clients[usize::from(operation & 1)];
        client.read();
        match operation >> 1 & 7 {
            0 => client.connect(&server),
            1 => client.write(data),
            2 => client.send(data),
            3 => sleep(TICK * (1 + u32::from(operation >> 4))).await,
            4 => tokio::time::advance(TICK * 10 * u32::from(operation >> 4)).await,
            5 => {
                client.connect(&server);
                let hello = Hello {
                    protocol: 1,
                    resume: client.welcome.resume.clone(),
                    ..Hello::default()
                };
                client.send(&ClientFrame::from(Request::Hello(hello)).encode_to_vec());
            }
            _ => {
                let mut frame = ClientFrame::decode(data).unwrap_or_default();
                frame
                    .request
                    .iter_mut()
                    .for_each(|request| client.aim(request, started.elapsed().as_millis() as f64));
                client.send(&frame.encode_to_vec());
            }
        }
    }
    sleep(TICK * 2).await;
    clients.iter_mut().for_each(Client::read);
    drop(clients);
    // A connection's backlog is read at 64 requests a tick.
    for _ in 0..400 {
        sleep(TICK).await;
        if server.control().list_scenes().await.unwrap().iter().all(|scene| scene.units == 0) {
            break;
        }
    }
    sleep(TICK).await;
    for line in server.control().metrics().lines() {
        let is_left_over =
            ["waystride_units", "waystride_online_players", "waystride_scene_restarts"]
                .iter()
                .any(|name| line.starts_with(name));
        assert!(!is_left_over || line.ends_with(" 0"), "{line}");
    }
}
