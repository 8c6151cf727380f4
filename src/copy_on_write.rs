//! Containers whose clones share their memory until one of them changes. They keep a snapshot from delaying its tick.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::sync::Arc;

use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::table::Key;

/// A value that seldom changes. The first change after a clone copies all of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct CopyOnWrite<T>(Arc<T>);

impl<T> Deref for CopyOnWrite<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for CopyOnWrite<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

/// The values in a page. A tick changes units all over the table, so with larger pages one tick would copy most of it.
const PAGE: usize = 8;

/// As a [`Table`](crate::table::Table), for large values. The first change to a value after a clone copies only its page.
#[derive(Clone, Debug)]
pub(crate) struct PagedTable<K, T> {
    /// The last is filled up with copies of its first value.
    pages: Vec<Arc<[T; PAGE]>>,
    len: usize,
    key: PhantomData<K>,
}

impl<K, T> Default for PagedTable<K, T> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0, key: PhantomData }
    }
}

impl<K: Key, T: Clone> PagedTable<K, T> {
    /// Sets the value for a key that has been used before, or for the lowest key that has not.
    pub fn put(&mut self, key: K, value: T) {
        if key.index() == self.len {
            self.push(value);
        } else {
            self[key] = value;
        }
    }

    fn push(&mut self, value: T) {
        match self.pages.get_mut(self.len / PAGE) {
            Some(page) => Arc::make_mut(page)[self.len % PAGE] = value,
            None => self.pages.push(Arc::new(std::array::repeat(value))),
        }
        self.len += 1;
    }

    /// Whether a change to a value would copy its page. Every change reads this first, so it is worth prefetching.
    #[inline]
    pub fn is_shared(&self, key: K) -> bool {
        Arc::strong_count(&self.pages[key.index() / PAGE]) > 1
    }
}

impl<K: Key, T> Index<K> for PagedTable<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        &self.pages[key.index() / PAGE][key.index() % PAGE]
    }
}

impl<K: Key, T: Clone> IndexMut<K> for PagedTable<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut Arc::make_mut(&mut self.pages[key.index() / PAGE])[key.index() % PAGE]
    }
}

impl<K, T: Serialize> Serialize for PagedTable<K, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut all = serializer.serialize_seq(Some(self.len))?;
        for value in self.pages.iter().flat_map(|page| page.iter()).take(self.len) {
            all.serialize_element(value)?;
        }
        all.end()
    }
}

impl<'de, K: Key, T: Clone + Deserialize<'de>> Deserialize<'de> for PagedTable<K, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut table = Self::default();
        for value in Vec::deserialize(deserializer)? {
            table.push(value);
        }
        Ok(table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::UnitSlot;

    #[test]
    fn a_clone_keeps_its_values_and_shares_the_pages_that_have_not_changed() {
        let mut table = PagedTable::default();
        for number in 0..20 {
            table.put(UnitSlot(number), number);
        }
        let clone = table.clone();
        table[UnitSlot(9)] = 99;
        table.put(UnitSlot(20), 20);
        assert_eq!([0, 9, 20].map(|it| table.is_shared(UnitSlot(it))), [true, false, false]);
        assert_eq!((table[UnitSlot(9)], table[UnitSlot(20)]), (99, 20));
        let bytes = rmp_serde::to_vec(&clone).unwrap();
        assert_eq!(rmp_serde::from_slice::<Vec<u32>>(&bytes).unwrap(), Vec::from_iter(0..20));
    }
}
