//! Converts the inputs from connections to and from their recorded form.

use super::file::{RecordingError, damaged};
use super::start::read_position;
use crate::proto::recording::{Join, Request, step::Kind};
use crate::proto::{GameMessage, client_frame};
use crate::scene::{ClientId, Input, Login, ResumeToken};

pub(super) fn write(ClientId(client): ClientId, input: &Input) -> Kind {
    let (login, token) = match input {
        // Only the length of a game message affects what clients are sent, so its content is not
        // recorded.
        Input::Request(client_frame::Request::Message(message)) => {
            let blank =
                GameMessage { data: vec![0; message.data.len()], unit: 0, stamp: message.stamp };
            return Kind::Request(Request {
                client,
                frame: Some(client_frame::Request::Message(blank).into()),
            });
        }
        Input::Request(request) => {
            return Kind::Request(Request { client, frame: Some(request.clone().into()) });
        }
        Input::Lost => return Kind::Lost(client),
        Input::Join(login, token) => (login, token),
    };
    Kind::Join(Join {
        client,
        token: token.0.into(),
        wait_for_ready: login.wait_for_ready,
        compact: login.compact,
        key: login.key().map(Into::into),
        resume: login.token().map(|old| old.0.into()),
        name: login.name.clone(),
        hidden: login.hidden,
        phases: login.phases,
        position: login.position.map(Into::into),
    })
}

pub(super) fn read_join(join: &Join) -> Result<Input, RecordingError> {
    let token = |bytes: &[u8]| {
        bytes.try_into().map(ResumeToken).map_err(|_| damaged("a token has 20 bytes"))
    };
    let login = match (&join.resume, &join.key) {
        (Some(old), _) => Login::resume(token(old)?),
        (None, Some(key)) => Login::player(key, &join.name),
        (None, None) => Login::guest(&join.name),
    };
    let login = Login {
        wait_for_ready: join.wait_for_ready,
        compact: join.compact,
        hidden: join.hidden,
        phases: join.phases,
        ..login.at(read_position(join.position)?)
    };
    Ok(Input::Join(login, token(&join.token)?))
}
