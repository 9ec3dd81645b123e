//! What a `postgres://` URL says: where the server is, and how to know that it is that server.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

/// For each host, so that there is time to try another.
const CONNECT_PATIENCE: Duration = Duration::from_secs(2);
/// A connection that the network has dropped without a word is given up after about this long.
const NETWORK_PATIENCE: Duration = Duration::from_secs(5);

/// It is shown without its user or password.
pub struct Endpoint {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

fn invalid(why: impl fmt::Display) -> Error {
    Error::invalid(format!("the database's URL is wrong: {why}"))
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        let Some(("postgres" | "postgresql", rest)) = url.split_once("://") else {
            return Err(invalid("it must begin with postgres://"));
        };
        // Otherwise part of a password would be taken for a host or a user, and shown as one.
        if rest.rsplit_once('@').is_some_and(|(before, _)| before.contains(['@', '/', '?'])) {
            return Err(invalid("write @, / and ? within its parts as %40, %2F and %3F"));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let mut options: Vec<_> = query.split('&').collect();
        let mut take = |name| {
            let given = options.extract_if(.., |option| option.starts_with(name)).last();
            given.map(|option| percent_decode_str(&option[str::len(name)..]).decode_utf8_lossy())
        };
        let (mode, roots) = (take("sslmode="), take("sslrootcert="));
        let mut config: Config = format!("{base}?{}", options.join("&"))
            .parse()
            .map_err(|error| invalid(super::connection::cause(&error)))?;
        if config.get_hosts().is_empty() {
            return Err(invalid("it names no host"));
        }

        // TLS is always verified, and only the URL can turn it off for another machine.
        let is_encrypted = match mode.as_deref() {
            Some("disable") => false,
            None | Some("allow" | "prefer") => roots.is_some() || !is_local(&config),
            Some("require" | "verify-ca" | "verify-full") => true,
            Some(_) => return Err(invalid("sslmode must be disable, require or verify-full")),
        };
        config.ssl_mode(if is_encrypted { SslMode::Require } else { SslMode::Disable });
        config.connect_timeout(*config.get_connect_timeout().unwrap_or(&CONNECT_PATIENCE));
        config.tcp_user_timeout(*config.get_tcp_user_timeout().unwrap_or(&NETWORK_PATIENCE));
        config.keepalives_idle(NETWORK_PATIENCE).keepalives_interval(Duration::from_secs(1));
        config.application_name(config.get_application_name().unwrap_or("holdline").to_owned());
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let tls = tls(is_encrypted, roots.as_deref())
            .map_err(|error| invalid(format!("its root certificates can't be used: {error}")))?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn tls(is_used: bool, roots: Option<&str>) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut trusted = RootCertStore::empty();
    match roots {
        _ if !is_used => {}
        None | Some("system") => {
            return Ok(builder.with_platform_verifier()?.with_no_client_auth());
        }
        Some(file) => {
            for certificate in CertificateDer::pem_file_iter(file)? {
                trusted.add(certificate?)?;
            }
        }
    }
    Ok(builder.with_root_certificates(trusted).with_no_client_auth())
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let host = match &self.config.get_hosts()[0] {
            Host::Tcp(name) => name.into(),
            Host::Unix(folder) => folder.to_string_lossy(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(f, "postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}
