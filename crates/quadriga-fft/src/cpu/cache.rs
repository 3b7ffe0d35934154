//! Plans and tables, shared by all the threads of the process.

use std::any::Any;
use std::sync::{Arc, LazyLock, OnceLock};

use lru::LruCache;
use parking_lot::Mutex;

use crate::{Direction, Form, Precision};

const MOST_ENTRIES: usize = 256;
/// A plan takes a few numbers for each of its points. The latest is kept whatever its length.
const MOST_POINTS: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Lines(Precision, Form, Direction, usize),
    /// The roots of unity of this order.
    Roots(usize),
}

impl Key {
    fn points(self) -> usize {
        match self {
            Key::Lines(.., len) => len,
            Key::Roots(order) => order.isqrt(),
        }
    }
}

type Entry = Arc<OnceLock<Arc<dyn Any + Send + Sync>>>;

static ENTRIES: LazyLock<Mutex<LruCache<Key, Entry>>> =
    LazyLock::new(|| Mutex::new(LruCache::unbounded()));

/// The value for `key`, which has one type. Threads that ask together wait for one to make it.
pub(super) fn get<V: Any + Send + Sync>(key: Key, make: impl FnOnce() -> V) -> Arc<V> {
    let value = entry(key).get_or_init(|| Arc::new(make())).clone();
    value.downcast().expect("a key has one type")
}

fn entry(key: Key) -> Entry {
    let mut entries = ENTRIES.lock();
    if let Some(entry) = entries.get(&key) {
        return entry.clone();
    }
    let mut points: usize = entries.iter().map(|(key, _)| key.points()).sum();
    while (points > MOST_POINTS || entries.len() >= MOST_ENTRIES)
        && let Some((oldest, _)) = entries.pop_lru()
    {
        points -= oldest.points();
    }
    entries.get_or_insert(key, Entry::default).clone()
}
