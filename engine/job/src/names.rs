//! The texts of a trace, each held once.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// A text of [`Names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name(u32);

/// Holds each text once.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Names {
    texts: Vec<Box<str>>,
    /// Texts that were sent from elsewhere are only ever read.
    #[serde(skip)]
    known: HashMap<Box<str>, Name>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        if let Some(name) = self.known.get(text) {
            return *name;
        }
        let name = Name(self.texts.len() as u32);
        self.texts.push(text.into());
        self.known.insert(text.into(), name);
        name
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.0 as usize]
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.known.get(text).copied()
    }

    /// Asks `question` once about each text, for use on many events.
    pub fn answers<T: Copy, Q: Fn(&str) -> T>(
        &self,
        question: Q,
    ) -> impl Fn(Name) -> T + use<T, Q> {
        let answers: Vec<T> = self.texts.iter().map(|text| question(text)).collect();
        move |name| answers[name.0 as usize]
    }

    /// Takes in the texts of `other`, and tells what each of its names is here.
    pub(crate) fn adopt(&mut self, other: &Self) -> impl Fn(Name) -> Name + use<> {
        let own: Vec<Name> = other.texts.iter().map(|text| self.intern(text)).collect();
        move |name| own[name.0 as usize]
    }
}
