//! Calls the listeners on a thread of their own, so that a slow file system holds up no message.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use crate::job::Listener;
use crate::step::Digest;

type Listeners = Vec<(Digest, PathBuf, Listener)>;
type Chore = Box<dyn FnOnce(&mut Listeners) + Send>;

/// Its thread starts with the first listener.
#[derive(Default)]
pub(super) struct Scribe(Option<(mpsc::Sender<Chore>, JoinHandle<()>)>);

impl Scribe {
    pub fn listen(&mut self, digest: Digest, file: PathBuf, listener: Listener) {
        self.0.get_or_insert_with(|| {
            let (chores, inbox) = mpsc::channel::<Chore>();
            let work = move || {
                let mut listeners = Listeners::new();
                inbox.into_iter().for_each(|chore| chore(&mut listeners));
            };
            (chores, thread::spawn(work))
        });
        self.give(Box::new(move |listeners| {
            listeners.retain(|(_, taken, _)| *taken != file);
            listeners.push((digest, file, listener));
        }));
    }

    pub fn report(&self, digest: Digest, bytes: &[u8]) {
        let bytes = bytes.to_vec();
        self.give(Box::new(move |listeners| {
            let listener = listeners.iter().find(|(known, ..)| *known == digest);
            listener.inspect(|(.., listener)| listener(&bytes));
        }));
    }

    fn give(&self, chore: Chore) {
        if let Some((chores, _)) = &self.0 {
            chores.send(chore).expect("no listener panics");
        }
    }

    /// Waits until every report has been heard.
    pub fn finish(&mut self) {
        if let Some((chores, thread)) = self.0.take() {
            drop(chores);
            thread.join().expect("no listener panics");
        }
    }
}
