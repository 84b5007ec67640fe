//! The server's certificate, and how a client checks it.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};

use super::invitation::{Invitation, Proof};
use crate::error::SetupError;

/// It is the same in every version, so that a login can name the version that it lacks.
const APPLICATION: &[u8] = b"esker";

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn unusable(error: impl fmt::Display) -> SetupError {
    SetupError::Certificate(error.to_string())
}

fn fingerprint(certificate: &CertificateDer) -> [u8; 32] {
    ring::digest::digest(&ring::digest::SHA256, certificate).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    let all = CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes());
    all.collect::<Result<_, _>>().map_err(unusable)
}

/// 128 bits that nobody can guess.
pub(crate) fn secret() -> u128 {
    let random = ring::rand::generate(&ring::rand::SystemRandom::new());
    u128::from_le_bytes(random.expect("the system gives random numbers").expose())
}

/// A server's certificate and its private key.
#[derive(Clone)]
pub struct Identity {
    pub(super) config: Arc<QuicServerConfig>,
    fingerprint: [u8; 32],
}

impl Identity {
    /// A new key with a certificate of its own. Invitations to it end with the process.
    ///
    /// # Panics
    /// If the system gives no random numbers.
    pub fn generate() -> Self {
        Self::from_der(&Self::generate_der()).expect("a generated key suits its certificate")
    }

    /// A new certificate and its key, as bytes that can be kept.
    #[doc(hidden)]
    pub fn generate_der() -> (Vec<u8>, Vec<u8>) {
        let made = rcgen::generate_simple_self_signed(["esker".into()]).expect("the system gives random numbers");
        (made.cert.der().to_vec(), made.signing_key.serialize_der())
    }

    /// Reads what [`Self::generate_der`] gave.
    #[doc(hidden)]
    pub fn from_der((certificate, key): &(Vec<u8>, Vec<u8>)) -> Result<Self, SetupError> {
        Self::new(vec![certificate.clone().into()], PrivateKeyDer::Pkcs8(key.clone().into()))
    }

    /// A certificate, followed by any that vouch for it, and its key. Invitations to it outlast a restart.
    ///
    /// # Errors
    /// If either cannot be read, or they do not belong together.
    pub fn from_pem(certificates: &str, key: &str) -> Result<Self, SetupError> {
        let key = PrivateKeyDer::from_pem_slice(key.trim_start_matches('\u{feff}').as_bytes());
        Self::new(self::certificates(certificates)?, key.map_err(|error| unusable(format!("the key: {error}")))?)
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self, SetupError> {
        let fingerprint = fingerprint(chain.first().ok_or_else(|| unusable("the text holds no certificate"))?);
        let builder = rustls::ServerConfig::builder_with_provider(provider());
        let builder = builder.with_protocol_versions(&[&rustls::version::TLS13]).map_err(unusable)?;
        let mut tls = builder.with_no_client_auth().with_single_cert(chain, key).map_err(unusable)?;
        tls.alpn_protocols = vec![APPLICATION.into()];
        tls.send_tls13_tickets = 0;
        Ok(Self { config: Arc::new(tls.try_into().map_err(unusable)?), fingerprint })
    }

    pub(crate) fn invitation(&self, address: SocketAddr) -> Invitation {
        Invitation::new(address, Proof::Fingerprint(self.fingerprint))
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").finish_non_exhaustive()
    }
}

/// What accepts only the server with this proof, and the name to ask it for.
pub(super) fn client_config(proof: &Proof, authorities: &str) -> Result<(QuicClientConfig, String), SetupError> {
    let builder = rustls::ClientConfig::builder_with_provider(provider());
    let builder = builder.with_protocol_versions(&[&rustls::version::TLS13]).map_err(unusable)?;
    let (builder, name) = match proof {
        Proof::Fingerprint(expected) => {
            (builder.dangerous().with_custom_certificate_verifier(Arc::new(Pinned(*expected, provider()))), "esker")
        }
        Proof::Name(name) => {
            let mut roots = rustls::RootCertStore::empty();
            certificates(authorities)?.into_iter().try_for_each(|root| roots.add(root)).map_err(unusable)?;
            if roots.is_empty() {
                return Err(SetupError::Invitation("it names its server, and the settings hold no authority".into()));
            }
            (builder.with_root_certificates(roots), name.as_str())
        }
    };
    let mut tls = builder.with_no_client_auth();
    tls.alpn_protocols = vec![APPLICATION.into()];
    Ok((tls.try_into().map_err(unusable)?, name.into()))
}

/// Accepts one certificate, from whoever shows that they have its key.
#[derive(Debug)]
struct Pinned([u8; 32], Arc<CryptoProvider>);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if fingerprint(certificate) != self.0 {
            return Err(rustls::Error::General("its certificate does not have the invitation's fingerprint".into()));
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::PeerIncompatible::Tls13RequiredForQuic.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.1.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.signature_verification_algorithms.supported_schemes()
    }
}
