//! Where NATS is, and the credentials for it.

use std::fmt::{self, Display};
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use super::{Fault, FaultKind, Result};

/// No `Debug`, and `Display` leaves out the credentials.
#[derive(Clone)]
pub struct NatsServers {
    urls: Vec<ServerAddr>,
    /// A file with a user's JWT and seed.
    credentials: Option<PathBuf>,
    /// PEM certificates to trust in place of the system's.
    authority: Option<PathBuf>,
    /// A PEM certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl NatsServers {
    /// The URLs are separated by commas.
    pub fn new(
        urls: &str,
        credentials: Option<PathBuf>,
        authority: Option<PathBuf>,
        identity: Option<(PathBuf, PathBuf)>,
    ) -> anyhow::Result<Self> {
        // An unescaped `/` or `#` would turn the start of a password into a host and port, which are logged.
        let plain = |server: &ServerAddr| {
            let url = server.clone().into_inner();
            url.has_host() && url.path().len() <= 1 && url.query().or(url.fragment()).is_none()
        };
        let urls = urls.split(',').map(|url| url.trim().parse().ok().filter(plain)).collect::<Option<_>>().context(
            "--nats takes nats://[USER:PASSWORD@]HOST[:PORT] or tls://…, with signs in the password percent-encoded",
        )?;
        let identity_files = identity.iter().flat_map(|(certificate, key)| [certificate, key]);
        for path in credentials.iter().chain(&authority).chain(identity_files) {
            File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Self { urls, credentials, authority, identity })
    }

    pub(super) async fn connect(&self) -> Result<Client> {
        self.options().await?.connect(&self.urls[..]).await.map_err(|error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
            // The client reports most faults of TLS as those of a socket, and rustls then gives the kind.
            let socket =
                std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
            let of_tls = socket.is_some_and(|socket| socket.kind() == std::io::ErrorKind::InvalidData);
            match error.kind() {
                ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
                    Fault::new(FaultKind::Refused, "NATS refused the credentials")
                }
                kind if of_tls || kind == ConnectErrorKind::Tls => {
                    Fault::new(FaultKind::Refused, format_args!("TLS with NATS failed: {cause}"))
                }
                _ => Fault::new(FaultKind::Unavailable, format_args!("NATS is unreachable: {error}")),
            }
        })
    }

    async fn options(&self) -> Result<ConnectOptions> {
        // The client does not take credentials from a URL by itself.
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut options = match (self.urls[0].username().map(decode), self.urls[0].password().map(decode)) {
            (Some(user), Some(password)) => ConnectOptions::with_user_and_password(user, password),
            (Some(token), None) => ConnectOptions::with_token(token),
            (None, _) => ConnectOptions::new(),
        };
        if let Some(path) = &self.credentials {
            let unusable = |error| {
                Fault::new(FaultKind::Refused, format_args!("the credentials file is unusable: {error}"))
            };
            options = options.credentials_file(path).await.map_err(unusable)?;
        }
        if let Some(path) = self.authority.clone() {
            options = options.add_root_certificates(path).require_tls(true);
        }
        if let Some((certificate, key)) = self.identity.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        Ok((options.name("snell"))
            .connection_timeout(Duration::from_secs(2))
            .ping_interval(Duration::from_secs(5))
            .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.min(10) as u64)))
    }
}

impl Display for NatsServers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = &self.urls[0];
        write!(f, "{}://{}:{}", server.scheme(), server.host(), server.port())
    }
}
