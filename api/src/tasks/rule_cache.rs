//! Fitted exercise rules, bounded in bytes. The least recently used goes first.

use std::fmt::Debug;
use std::hash::RandomState;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

/// A request's debug text, which has every field and gives each float exactly.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RuleKey(Arc<str>);

impl RuleKey {
    pub fn new(request: &impl Debug) -> Self {
        Self(format!("{request:?}").into())
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

pub struct RuleCache<R> {
    capacity_bytes: usize,
    contents: Mutex<Contents<R>>,
}

struct Contents<R> {
    /// Each rule with the bytes of its entry.
    rules: LruCache<RuleKey, (Arc<R>, usize), RandomState>,
    bytes: usize,
}

impl<R> RuleCache<R> {
    pub fn new(capacity_bytes: usize) -> Self {
        let rules = LruCache::unbounded_with_hasher(RandomState::new());
        Self { capacity_bytes, contents: Mutex::new(Contents { rules, bytes: 0 }) }
    }

    pub fn get(&self, key: &RuleKey) -> Option<Arc<R>> {
        self.contents.lock().rules.get(key).map(|(rule, _)| Arc::clone(rule))
    }

    /// Keeps the rule, unless it alone is past the capacity. Returns the bytes now held.
    pub fn insert(&self, key: RuleKey, rule: Arc<R>, rule_bytes: usize) -> usize {
        let entry_bytes = key.bytes() + rule_bytes;
        let mut contents = self.contents.lock();
        if entry_bytes <= self.capacity_bytes {
            let replaced = contents.rules.put(key, (rule, entry_bytes));
            contents.bytes += entry_bytes;
            contents.bytes -= replaced.map_or(0, |(_, bytes)| bytes);
        }
        while contents.bytes > self.capacity_bytes
            && let Some((_, (_, bytes))) = contents.rules.pop_lru()
        {
            contents.bytes -= bytes;
        }
        contents.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_most_recently_used_rules_that_fit() {
        let cache = RuleCache::new(100);
        // A key of one digit takes one byte.
        let insert = |key: u8, bytes| cache.insert(RuleKey::new(&key), Arc::new(key), bytes);
        let get = |key: u8| cache.get(&RuleKey::new(&key)).map(|rule| *rule);

        assert_eq!([insert(1, 39), insert(2, 39)], [40, 80]);
        assert_eq!(insert(2, 39), 80, "a replaced rule counts once");
        assert_eq!(get(1), Some(1));
        assert_eq!(insert(3, 29), 70);
        assert_eq!(insert(4, 100), 70, "a rule that cannot fit evicts nothing");
        assert_eq!([1, 2, 3, 4].map(get), [Some(1), None, Some(3), None]);
    }
}
