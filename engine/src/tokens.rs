//! Tokens that are good for one conversation. They are signed, so none needs to be stored.

use crate::engine::Core;
use crate::ids::{Address, ItemKey, Seq};
use crate::{Engine, Error, ErrorKind, Result};

/// What a token is for. One is never good for another purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Reading and writing a conversation in the hosted chat.
    Chat,
    /// Seeing and submitting one form.
    Form,
    /// Leading a mail back to the message that it replies to.
    Mail,
}

/// What a token is good for.
#[derive(Clone, Debug)]
pub struct Grant {
    /// The work item.
    pub item: String,
    /// The conversation's name.
    pub conversation: String,
    /// The id of the message that it was made for. For a chat, an id that is before all messages.
    pub message: String,
    /// That message's place in the timeline.
    pub position: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub item: ItemKey,
    pub conversation: usize,
    pub message: Seq,
}

pub(crate) struct Signer([u8; 32]);

impl Signer {
    pub fn sign(&self, purpose: Purpose, Place { item, conversation, message }: Place) -> String {
        let place = format!("{item}-{conversation:x}-{message:x}");
        let signature =
            blake3::keyed_hash(&self.0, format!("{purpose:?} {place}").as_bytes()).to_hex();
        // An address has little room, and a mail must also come from one of the thread's recipients.
        let length = if purpose == Purpose::Mail { 14 } else { 32 };
        format!("{place}-{}", &signature[..length])
    }

    fn verify(&self, purpose: Purpose, token: &str) -> Option<Place> {
        let mut numbers = token.split('-').map(|number| i64::from_str_radix(number, 16).ok());
        let place = Place {
            item: ItemKey(numbers.next()??),
            conversation: numbers.next()?? as usize,
            message: numbers.next()??,
        };
        // Hashes compare in constant time.
        (blake3::hash(self.sign(purpose, place).as_bytes()) == blake3::hash(token.as_bytes()))
            .then_some(place)
    }
}

impl Core {
    pub async fn signer(&self) -> Result<&Signer> {
        let load = || async {
            let fresh: [u8; 32] = rand::random();
            let secret = self
                .store
                .records(crate::deploy::SETTINGS)
                .get_or_put("secret", fresh.into())
                .await?;
            Ok(Signer(secret[..].try_into().map_err(Error::damaged)?))
        };
        self.signer.get_or_try_init(load).await
    }
}

impl Engine {
    /// The token for one conversation's hosted chat.
    pub async fn chat_token(&self, item: &str, conversation: &str) -> Result<String> {
        let item = self.read_item(item).await?;
        let place = Place {
            item: item.key,
            conversation: item.conversation_meant(Some(conversation))?,
            message: 0,
        };
        Ok(self.0.signer().await?.sign(Purpose::Chat, place))
    }

    /// What a token is good for. It stops being good when its work item is deleted.
    pub async fn grant(&self, purpose: Purpose, token: &str) -> Result<Grant> {
        let unknown = || {
            Error::new(
                ErrorKind::NotFound,
                "unknown_token",
                "this link is not valid, or its conversation is gone",
            )
        };
        let place = self.0.signer().await?.verify(purpose, token).ok_or_else(unknown)?;
        let item = self.read(&Address::Nameless(place.item)).await;
        let item = item
            .map_err(|error| if error.kind == ErrorKind::NotFound { unknown() } else { error })?;
        let conversation =
            item.state.conversations.get(place.conversation).ok_or_else(unknown)?.name.clone();
        Ok(Grant {
            item: item.name().ok_or_else(unknown)?.into(),
            conversation,
            message: item.key.message_id(place.message),
            position: place.message,
        })
    }
}
