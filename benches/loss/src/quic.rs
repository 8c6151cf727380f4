//! quinn's settings, and the certificate that the client relay trusts.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use quinn::congestion::{BbrConfig, CubicConfig, NewRenoConfig};
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{AckFrequencyConfig, ClientConfig, ServerConfig, TransportConfig};

use crate::variant::{Congestion, Variant};

pub const SERVER_NAME: &str = "waystride.test";
const CERTIFICATE: &str = "certificate.der";

/// Makes a certificate and leaves it in `folder` for the client. The key stays in memory.
pub fn server_config(
    variant: Variant,
    congestion: Congestion,
    folder: &Path,
) -> Result<ServerConfig> {
    let made = rcgen::generate_simple_self_signed([SERVER_NAME.to_owned()])?;
    std::fs::write(folder.join(CERTIFICATE), made.cert.der())
        .context("could not write the certificate")?;
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let mut config = ServerConfig::with_single_cert(vec![made.cert.der().clone()], key.into())?;
    config.transport_config(transport(variant, congestion));
    Ok(config)
}

pub fn client_config(
    variant: Variant,
    congestion: Congestion,
    folder: &Path,
) -> Result<ClientConfig> {
    let certificate =
        std::fs::read(folder.join(CERTIFICATE)).context("could not read the certificate")?;
    let mut roots = RootCertStore::empty();
    roots.add(certificate.into())?;
    let mut config = ClientConfig::with_root_certificates(Arc::new(roots))?;
    config.transport_config(transport(variant, congestion));
    Ok(config)
}

fn transport(variant: Variant, congestion: Congestion) -> Arc<TransportConfig> {
    let mut transport = TransportConfig::default();
    transport.congestion_controller_factory(match congestion {
        Congestion::Cubic => Arc::new(CubicConfig::default()),
        Congestion::Bbr => Arc::new(BbrConfig::default()),
        Congestion::Reno => Arc::new(NewRenoConfig::default()),
    });
    if variant == Variant::QuicQuickAck {
        // On a thin stream, an ACK that waits for a second packet delays the news of a loss.
        let mut acks = AckFrequencyConfig::default();
        acks.ack_eliciting_threshold(0u32.into());
        transport.ack_frequency_config(Some(acks));
    }
    Arc::new(transport)
}
