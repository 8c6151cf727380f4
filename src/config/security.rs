//! The `[auth]` and `[tls]` tables.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::error::InvalidValue;
use crate::auth::Secret;

pub(crate) const TICKET_SECRET: &str = "WAYSTRIDE_TICKET_SECRET";
pub(crate) const ADMIN_TOKEN: &str = "WAYSTRIDE_ADMIN_TOKEN";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct AuthTable {
    pub guests: Option<bool>,
    // Any type is accepted here and checked later. serde's error for a wrong type would print the
    // secret.
    ticket_secret: Option<toml::Value>,
    admin_token: Option<toml::Value>,
    #[serde(default)]
    admin_hosts: Vec<String>,
}

impl AuthTable {
    pub fn admin_hosts(&self) -> Result<Vec<String>, InvalidValue> {
        let is_name = |host: &str| {
            !host.is_empty()
                && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        };
        match self.admin_hosts.iter().find(|host| !is_name(host)) {
            Some(host) => Err(InvalidValue::new(
                "auth.admin_hosts",
                format!(
                    "{host:?} is not a bare ASCII name like \"admin.example.com\"; leave out any scheme or port"
                ),
            )),
            None => Ok(self.admin_hosts.clone()),
        }
    }

    /// The secret has a minimum length, because HS256 needs a key as long as its hash for full
    /// strength.
    pub fn ticket_secret(&self) -> Result<Option<Secret>, InvalidValue> {
        secret("auth.ticket_secret", TICKET_SECRET, self.ticket_secret.as_ref(), 32)
    }

    pub fn admin_token(&self) -> Result<Option<Secret>, InvalidValue> {
        secret("auth.admin_token", ADMIN_TOKEN, self.admin_token.as_ref(), 16)
    }
}

/// Reads a secret. The environment takes priority over the file. A final line break, which files
/// and shells often add, is removed.
fn secret(
    key: &str,
    variable: &str,
    value: Option<&toml::Value>,
    least: usize,
) -> Result<Option<Secret>, InvalidValue> {
    let (text, source) = match (std::env::var(variable).ok().filter(|text| !text.is_empty()), value)
    {
        (Some(text), _) => (text, variable),
        (None, Some(value)) => (value.as_str().unwrap_or_default().to_owned(), "it"),
        (None, None) => return Ok(None),
    };
    let text = text.trim_end_matches(['\r', '\n']);
    if text.len() < least || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        let problem = format!(
            "{source} must be at least {least} ASCII characters with no spaces; `openssl rand -hex 32` makes one"
        );
        return Err(InvalidValue::new(key, problem));
    }
    Ok(Some(Secret::new(text)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct TlsTable {
    pub certificate: String,
    key: String,
    listeners: Option<Vec<Listener>>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Listener {
    Tcp,
    Websocket,
    Admin,
}

/// Which listeners have TLS, and with what certificate.
#[derive(Clone, Default)]
pub(crate) struct Tls {
    tcp: Option<TlsAcceptor>,
    websocket: Option<TlsAcceptor>,
    admin: Option<TlsAcceptor>,
}

impl std::fmt::Debug for Tls {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Tls")
            .field("tcp", &self.tcp.is_some())
            .field("websocket", &self.websocket.is_some())
            .field("admin", &self.admin.is_some())
            .finish()
    }
}

impl Tls {
    pub(crate) fn tcp(&self) -> Option<TlsAcceptor> {
        self.tcp.clone()
    }

    pub(crate) fn websocket(&self) -> Option<TlsAcceptor> {
        self.websocket.clone()
    }

    pub(crate) fn admin(&self) -> Option<TlsAcceptor> {
        self.admin.clone()
    }
}

pub(super) fn read_pem(key: &str, folder: &Path, file: &str) -> Result<String, InvalidValue> {
    let file = folder.join(super::ground::path(key, file)?);
    crate::text::read(&file, 1 << 20)
        .map_err(|problem| InvalidValue::new(key, format!("{} {problem}", file.display())))
}

pub(super) fn certificates(
    key: &str,
    pem: &str,
) -> Result<Vec<CertificateDer<'static>>, InvalidValue> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or_else(|| InvalidValue::new(key, "must be a PEM file of certificates"))
}

impl TlsTable {
    pub fn check(&self, folder: &Path) -> Result<Tls, InvalidValue> {
        let read = |key, file| read_pem(key, folder, file);
        let chain = certificates("certificate", &read("certificate", &self.certificate)?)?;
        let key =
            PrivateKeyDer::from_pem_slice(read("key", &self.key)?.as_bytes()).map_err(|_| {
                InvalidValue::new(
                    "key",
                    "must be a PEM file with a private key that has no password",
                )
            })?;
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
        )]
        let plain = ServerConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| {
                InvalidValue::new("key", format!("does not go with the certificate: {error}"))
            })?;
        let mut http = plain.clone();
        http.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        let accept = |listener, config| {
            self.listeners
                .as_ref()
                .is_none_or(|chosen| chosen.contains(&listener))
                .then(|| TlsAcceptor::from(Arc::new(config)))
        };
        Ok(Tls {
            tcp: accept(Listener::Tcp, plain.clone()),
            websocket: accept(Listener::Websocket, plain),
            admin: accept(Listener::Admin, http),
        })
    }
}
