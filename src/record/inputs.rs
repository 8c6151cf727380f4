//! What connections do, as a recording has it.

use super::file::{RecordingError, damaged};
use super::start::read_position;
use crate::proto::recording::{Join, Request, step::Kind};
use crate::proto::{GameMessage, client_frame};
use crate::scene::{ClientId, Input, Login, ResumeToken};

pub(super) fn write(ClientId(client): ClientId, input: &Input) -> Kind {
    let (login, token) = match input {
        // Only its length bears on what any client is sent.
        Input::Request(client_frame::Request::Message(message)) => {
            let blank = GameMessage { data: vec![0; message.data.len()], unit: 0 };
            return Kind::Request(Request {
                client,
                frame: Some(client_frame::Request::Message(blank).into()),
            });
        }
        Input::Request(request) => {
            return Kind::Request(Request { client, frame: Some(request.clone().into()) });
        }
        Input::Lost => return Kind::Lost(client),
        Input::Join(login, token) | Input::JoinUnseen(login, token) => (login, token),
    };
    let waits = matches!(input, Input::JoinUnseen(..));
    let join = Join { client, token: token.0.into(), waits, ..Join::default() };
    Kind::Join(match login.clone() {
        Login::Guest { name, position } => {
            Join { name, position: position.map(Into::into), ..join }
        }
        Login::Player { key, name, position } => {
            Join { key: Some(key), name, position: position.map(Into::into), ..join }
        }
        Login::Resume(old) => Join { resume: Some(old.0.into()), ..join },
    })
}

pub(super) fn read_join(join: &Join) -> Result<Input, RecordingError> {
    let token = |bytes: &[u8]| {
        bytes.try_into().map(ResumeToken).map_err(|_| damaged("a token has 20 bytes"))
    };
    let (name, position) = (join.name.clone(), read_position(join.position)?);
    let login = match (&join.resume, join.key.clone()) {
        (Some(old), _) => Login::Resume(token(old)?),
        (None, Some(key)) => Login::Player { key, name, position },
        (None, None) => Login::Guest { name, position },
    };
    Ok(if join.waits { Input::JoinUnseen } else { Input::Join }(login, token(&join.token)?))
}
