//! Where a mail server is and how to log in, as given by a URL.

use std::fmt;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::Invalid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tls {
    FromTheStart,
    /// By STARTTLS, which must succeed.
    Upgrade,
    /// Only on loopback.
    Off,
}

#[derive(Clone, Debug)]
pub(crate) struct Server {
    pub host: String,
    pub port: u16,
    pub tls: Tls,
    pub login: Option<Login>,
    /// The URL's path, without the slash that starts it.
    pub folder: String,
}

#[derive(Clone)]
pub(crate) struct Login {
    pub user: String,
    pub password: String,
}

impl Server {
    pub fn smtp(url: &str) -> Result<Self, Invalid> {
        let server = Self::parse(url, "smtp", 587, 465)?;
        if !server.folder.is_empty() {
            return Err(Invalid("an SMTP URL has no path".into()));
        }
        Ok(server)
    }

    pub fn imap(url: &str) -> Result<Self, Invalid> {
        let server = Self::parse(url, "imap", 143, 993)?;
        if server.login.is_none() {
            return Err(Invalid("an IMAP URL needs a login: imaps://user:password@host".into()));
        }
        Ok(server)
    }

    fn parse(url: &str, scheme: &str, port: u16, tls_port: u16) -> Result<Self, Invalid> {
        let invalid = |problem: &str| {
            Invalid(format!(
                "the URL {problem}; write {scheme}://user:password@host:port or {scheme}s://…, \
                 with special characters in the user and password percent-encoded"
            ))
        };
        let decode = |text| {
            let decoded = percent_decode_str(text).decode_utf8().ok();
            let decoded = decoded.filter(|text| !text.contains(char::is_control));
            decoded.map(String::from).ok_or_else(|| invalid("has an escape that is not text"))
        };

        let url = Url::parse(url).map_err(|error| invalid(&format!("is not valid ({error})")))?;
        // A password with a bare `/`, `?` or `#` would be taken in part for the host and port.
        if url.query().is_some() || url.fragment().is_some() || url.path().contains('@') {
            return Err(invalid("has a stray `/`, `?` or `#`"));
        }
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let (tls, port) = match url.scheme().strip_prefix(scheme) {
            Some("s") => (Tls::FromTheStart, tls_port),
            Some("") if is_loopback(&host) => (Tls::Off, port),
            Some("") => (Tls::Upgrade, port),
            _ => return Err(invalid("has the wrong scheme")),
        };
        if host.is_empty() {
            return Err(invalid("has no host"));
        }
        let login = match (url.username(), url.password()) {
            ("", None) => None,
            ("", _) | (_, None) => return Err(invalid("has only one of user and password")),
            (user, Some(password)) => {
                Some(Login { user: decode(user)?, password: decode(password)? })
            }
        };
        let folder = decode(url.path().trim_start_matches('/'))?;
        Ok(Self { host, port: url.port().unwrap_or(port), tls, login, folder })
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Login").field("user", &self.user).finish_non_exhaustive()
    }
}
