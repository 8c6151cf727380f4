//! Creating a client, updating it, and ending it.

use std::ffi::c_char;

use waystride::client::{Client, Options, Status};
use waystride::prost::Message;
use waystride::proto::{ClientFrame, Hello, MAX_CLIENT_FRAME, client_frame::Request};

use crate::arguments::{Output, growable, input, optional_text, point, text};
use crate::handle::{WaystrideClient, with_client};
use crate::link::Link;
use crate::own_socket::{Framing, OwnSocket};
use crate::result::{Outcome, WaystrideResult, guard, invalid};
use crate::values::{WaystrideVec3, metres};

/// The room that a Hello needs for the protocol's version and a resume token.
const HELLO_RESERVE: usize = 128;

/// Who owns the socket, and what it carries.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum WaystrideSocket {
    /// The library connects over plain TCP, on a thread of its own.
    BuiltIn = 0,
    /// You bring a stream of bytes, such as TCP or TLS.
    Stream = 1,
    /// You bring whole binary messages, as on a WebSocket.
    Messages = 2,
}

/// How to join. Only `address` is required, and a zero or a null gives the default. Can grow.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct WaystrideOptions {
    /// Set by `WAYSTRIDE_INIT`.
    pub size: u32,
    /// A `WaystrideSocket`.
    pub socket: u32,
    /// `host:port`, or several with commas between them. With your own socket, it may be any text.
    pub address: *const c_char,
    /// Proof of login. A guest has none.
    pub ticket: *const c_char,
    /// A guest's name.
    pub name: *const c_char,
    /// The scene that a guest joins. By default, the server's first.
    pub scene: *const c_char,
    /// Where a guest starts, if `has_position` is set. By default, the scene's spawn point.
    pub position: WaystrideVec3,
    /// Whether to use `position`.
    pub has_position: bool,
    /// Hides the player in each new scene, until `waystride_ready` or its first move.
    pub wait_for_ready: bool,
    /// How far in the past other units are drawn. By default 100, so use 1 for almost no delay.
    pub delay_ms: u32,
    /// How long to keep trying to connect. By default, a minute.
    pub give_up_ms: u64,
}
growable!(WaystrideOptions, give_up_ms: u64);

/// How far the session has got.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default)]
pub enum WaystrideStatus {
    /// The first attempt to connect.
    #[default]
    Connecting = 0,
    /// In a scene, and downloading its terrain. The view works, but there are no pilots yet.
    Loading = 1,
    /// There is a hero to move.
    Playing = 2,
    /// A connection has failed, and the client is trying again. The view stays as it was.
    Reconnecting = 3,
    /// The player has left, or the client has given up.
    Ended = 4,
}

/// The state of the session. Can grow.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct WaystrideState {
    /// Set by `WAYSTRIDE_INIT`.
    pub size: u32,
    /// How far the session has got.
    pub status: WaystrideStatus,
    /// Why it is reconnecting, or why it gave up, in English. Otherwise empty. Lent.
    pub last_error: *const c_char,
    /// The `WaystrideCloseReason` that the server gave for that error, or 0.
    pub close_reason: u32,
    /// The hero's id, or 0 before the first scene. It may change with each WELCOME event.
    pub hero: u32,
    /// The scene's name, or empty before the first scene. Lent.
    pub scene: *const c_char,
    /// Every unit this close to the hero is in view.
    pub view_range: f64,
    /// The time on the scene's clock at which other units are drawn.
    pub render_ms: f64,
    /// The average time of a ping, or -1 before the first answer.
    pub round_trip_ms: f64,
}
growable!(WaystrideState, round_trip_ms: f64);

fn check_hello(hello: &Hello) -> Outcome {
    let length = ClientFrame::from(Request::Hello(hello.clone())).encoded_len();
    let most = MAX_CLIENT_FRAME - HELLO_RESERVE;
    if length <= most {
        return Ok(());
    }
    Err(invalid(format!("the ticket, name and scene may take {most} bytes, but take {length}")))
}

fn connect(socket: u32, address: &str, options: Options) -> Outcome<Link> {
    if address.split(',').any(|address| address.trim().is_empty()) {
        return Err(invalid("`address` is empty, or has an empty part"));
    }
    let framing = match socket {
        _ if socket == WaystrideSocket::Stream as u32 => Framing::Stream,
        _ if socket == WaystrideSocket::Messages as u32 => Framing::Messages,
        _ if socket != WaystrideSocket::BuiltIn as u32 => {
            return Err(invalid(format!("`socket` is {socket}, which is not a WaystrideSocket")));
        }
        _ if address.replace("tcp://", "").contains("://") => {
            return Err(invalid(format!("{address} is not plain TCP, so bring your own socket")));
        }
        _ => return Ok(Link::BuiltIn(Box::new(Client::new(address, options)))),
    };
    Ok(Link::Own(Box::new(OwnSocket::new(address, options, framing))))
}

/// Makes a client, which starts to join. You own it until `waystride_destroy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn waystride_create(
    options: *const WaystrideOptions,
    client: *mut *mut WaystrideClient,
) -> WaystrideResult {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (given, client) = (input(options, "options")?, Output::frozen(client, "client")?);
        let position = given.has_position.then(|| point(given.position, "position"));
        let mut options = Options::new(Hello {
            ticket: optional_text(given.ticket, "ticket")?.into(),
            name: optional_text(given.name, "name")?.into(),
            scene: optional_text(given.scene, "scene")?.into(),
            position: position.transpose()?.map(Into::into),
            wait_for_ready: given.wait_for_ready,
            compact: Some(true),
            ..Hello::default()
        });
        check_hello(&options.hello)?;
        if given.delay_ms != 0 {
            options.delay_ms = given.delay_ms.into();
        }
        if given.give_up_ms != 0 {
            options.give_up_ms = given.give_up_ms;
        }
        let link = connect(given.socket, text(given.address, "address")?, options)?;
        client.set(Box::into_raw(Box::new(WaystrideClient::new(link))))
    })
}

/// Frees a client, and all that it has lent. It does nothing for null.
///
/// Without `waystride_leave` first, the player's units stay for the scene's grace period. This is
/// the only call that blocks: it waits up to a second for the built-in socket to close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn waystride_destroy(client: *mut WaystrideClient) {
    guard(|| {
        if !client.is_null() {
            // SAFETY: the header's contract. The pointer comes from `Box::into_raw`.
            unsafe { Box::from_raw(client) }.close();
        }
        Ok(())
    });
}

/// Advances the client's clock, handles what has arrived, and sends what is due.
///
/// Call it on every frame. Until the next update, all calls use the time of this one. It ends the
/// life of every pointer that the client has lent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn waystride_update(client: *mut WaystrideClient) -> WaystrideResult {
    // SAFETY: the header's contract.
    unsafe {
        with_client(client, |inner| {
            inner.update();
            Ok(())
        })
    }
}

/// Sends the latest orders now, instead of in the next update. Only the built-in socket needs it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn waystride_flush(client: *mut WaystrideClient) -> WaystrideResult {
    // SAFETY: the header's contract.
    unsafe {
        with_client(client, |inner| {
            inner.link.flush();
            Ok(())
        })
    }
}

/// Gets the session's status, its last error, its scene and its hero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn waystride_state(
    client: *mut WaystrideClient,
    state: *mut WaystrideState,
) -> WaystrideResult {
    // SAFETY: the header's contract.
    unsafe {
        with_client(client, |inner| {
            let (link, loans, welcome) = (&inner.link, &mut inner.loans, inner.link.welcome());
            Output::growable(state, "state")?.set(WaystrideState {
                size: 0,
                status: match link.status() {
                    Status::Loading => WaystrideStatus::Loading,
                    Status::Playing => WaystrideStatus::Playing,
                    Status::Reconnecting => WaystrideStatus::Reconnecting,
                    Status::Ended => WaystrideStatus::Ended,
                    _ => WaystrideStatus::Connecting,
                },
                last_error: loans.text(link.last_error().unwrap_or_default()),
                close_reason: link.closed().map_or(0, |closed| closed.reason as u32),
                hero: welcome.map_or(0, |welcome| welcome.unit),
                scene: loans.text(welcome.map_or("", |welcome| &welcome.scene)),
                view_range: welcome.map_or(0.0, |welcome| metres(welcome.view_range)),
                render_ms: link.render_ms(link.now_ms()),
                round_trip_ms: link.clock().round_trip_ms().unwrap_or(-1.0),
            })
        })
    }
}

/// Replaces the ticket. Keep it valid, because the client logs in again after a long outage.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn waystride_set_ticket(
    client: *mut WaystrideClient,
    ticket: *const c_char,
) -> WaystrideResult {
    // SAFETY: the header's contract.
    unsafe {
        with_client(client, |inner| {
            let hello = &mut inner.link.options().hello;
            let new = Hello { ticket: text(ticket, "ticket")?.into(), ..hello.clone() };
            check_hello(&new).map(|()| *hello = new)
        })
    }
}

/// Takes the player out of the world, and ends the session.
///
/// With your own socket, perform the remaining actions before you destroy the client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn waystride_leave(client: *mut WaystrideClient) -> WaystrideResult {
    // SAFETY: the header's contract.
    unsafe {
        with_client(client, |inner| {
            inner.link.leave();
            inner.link.flush();
            Ok(())
        })
    }
}
