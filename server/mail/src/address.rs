//! Addresses, and the tokens that ride in ours as `local+TOKEN@domain`.

use lettre::Address;

use crate::Invalid;

const MAX_TOKEN_LEN: usize = 40;

/// A bare address, such as `ada@example.org`.
pub(crate) fn parse(address: &str) -> Result<Address, Invalid> {
    // A quoted local part could hold these, but no real mailbox does.
    let is_plain = !address.contains(|c: char| c.is_control() || c.is_whitespace() || c == '"');
    address.parse().ok().filter(|_| is_plain).ok_or_else(|| {
        Invalid(format!("{address:?} is not an email address of the form name@example.com"))
    })
}

pub(crate) fn with_token(ours: &Address, token: &str) -> Result<Address, Invalid> {
    if !is_token(token) {
        return Err(Invalid(format!(
            "the token {token:?} is not 1 to {MAX_TOKEN_LEN} lower-case letters, digits and hyphens"
        )));
    }
    parse(&format!("{}+{token}@{}", ours.user(), ours.domain()))
}

fn is_token(text: &str) -> bool {
    (1..=MAX_TOKEN_LEN).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Everything in the text that looks like an address, in lower case.
pub(crate) fn find_all(text: &str) -> impl Iterator<Item = String> {
    regex!(r"\w[\w.+'%&-]*@[\w-]+(\.[\w-]+)*").find_iter(text).map(|it| it.as_str().to_lowercase())
}

/// The address that we receive mail at, to compare with lower-case addresses.
pub(crate) struct Ours {
    local: String,
    at_domain: String,
}

impl Ours {
    pub fn new(address: &str) -> Self {
        let (local, domain) = address.rsplit_once('@').unwrap_or((address, ""));
        Self { local: local.to_lowercase(), at_domain: format!("@{}", domain.to_lowercase()) }
    }

    /// Whether this is our address, with or without a token.
    pub fn is(&self, address: &str) -> bool {
        self.suffix(address).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('+'))
    }

    pub fn tokens_in(&self, text: &str) -> impl Iterator<Item = String> {
        find_all(text).filter_map(|address| {
            let token = self.suffix(&address)?.strip_prefix('+')?;
            is_token(token).then(|| token.to_owned())
        })
    }

    fn suffix<'a>(&self, address: &'a str) -> Option<&'a str> {
        address.strip_suffix(&self.at_domain)?.strip_prefix(&self.local)
    }
}
