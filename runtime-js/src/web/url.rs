//! The URL Standard. A parsed URL goes to the prelude as a JSON object of its parts.

use serde_json::json;
use url::{Host, Url, form_urlencoded, quirks};

pub fn parse(input: &str, base: Option<&str>) -> Option<String> {
    let base = base.map(Url::parse).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(input).ok().map(parts)
}

/// `None` if the URL stays as it was.
pub fn set(href: &str, part: &[u8], value: &str) -> Option<String> {
    let mut url = Url::parse(href).ok()?;
    match part {
        b"protocol" => quirks::set_protocol(&mut url, value).ok()?,
        b"username" => quirks::set_username(&mut url, value).ok()?,
        b"password" => quirks::set_password(&mut url, value).ok()?,
        b"host" => quirks::set_host(&mut url, value).ok()?,
        b"hostname" => quirks::set_hostname(&mut url, value).ok()?,
        b"port" => quirks::set_port(&mut url, value).ok()?,
        b"pathname" => quirks::set_pathname(&mut url, value),
        b"search" => quirks::set_search(&mut url, value),
        b"hash" => quirks::set_hash(&mut url, value),
        _ => return None,
    }
    Some(parts(url))
}

fn parts(mut url: Url) -> String {
    // The standard has come to escape this in paths, and the crate doesn't yet.
    if !url.cannot_be_a_base() && url.path().contains('^') {
        url.set_path(&url.path().replace('^', "%5E"));
    }
    let parts = json!({
        "href": quirks::href(&url),
        "origin": origin(&url),
        "protocol": quirks::protocol(&url),
        "username": quirks::username(&url),
        "password": quirks::password(&url),
        "host": quirks::host(&url),
        "hostname": quirks::hostname(&url),
        "port": quirks::port(&url),
        "pathname": quirks::pathname(&url),
        "search": quirks::search(&url),
        "hash": quirks::hash(&url),
    });
    parts.to_string()
}

/// The crate would recurse through "blob:blob:…" without end. The standard looks one level down.
fn origin(url: &Url) -> String {
    if url.scheme() != "blob" {
        return quirks::origin(url);
    }
    match Url::parse(url.path()) {
        Ok(inner) if matches!(inner.scheme(), "http" | "https") => quirks::origin(&inner),
        _ => "null".into(),
    }
}

/// A JSON array of names, each followed by its value.
pub fn parse_query(query: &[u8]) -> String {
    let items = form_urlencoded::parse(query).flat_map(|(name, value)| [name, value]);
    let mut json = Vec::new();
    serde::Serializer::collect_seq(&mut serde_json::Serializer::new(&mut json), items)
        .expect("strings are JSON");
    String::from_utf8(json).expect("JSON is text")
}

pub fn domain(form: &[u8], name: &str) -> String {
    let ascii = Host::parse(name).map(|host| host.to_string()).unwrap_or_default();
    let is_international = form == b"unicode" && ascii.contains("xn--");
    if is_international { quirks::domain_to_unicode(&ascii) } else { ascii }
}
