//! The small numbers that units and players have inside a scene, and tables that are indexed by them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A unit's place in a scene's tables. Clients never see it, and it is used again after the unit has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitSlot(pub u32);

/// A player's place in a scene's tables. It is used again after the player has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PlayerKey(pub u32);

/// What a [`Table`] is indexed by.
pub(crate) trait Key: Copy {
    fn index(self) -> usize;
}

impl Key for UnitSlot {
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl Key for PlayerKey {
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// An array that only one kind of key can index.
#[derive(Debug)]
pub(crate) struct Table<K, T>(Vec<T>, PhantomData<K>);

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: Key, T> Table<K, T> {
    #[inline]
    pub fn get(&self, key: K) -> Option<&T> {
        self.0.get(key.index())
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut T> {
        self.0.get_mut(key.index())
    }

    /// The value for a key. The table grows with default values until it has one.
    #[inline]
    pub fn entry(&mut self, key: K) -> &mut T
    where
        T: Default,
    {
        if key.index() >= self.0.len() {
            self.0.resize_with(key.index() + 1, T::default);
        }
        &mut self.0[key.index()]
    }

    /// Sets the value for a key that has been used before, or for the lowest key that has not.
    pub fn put(&mut self, key: K, value: T) {
        if key.index() == self.0.len() {
            self.0.push(value);
        } else {
            self.0[key.index()] = value;
        }
    }

    /// Puts the default value back, without making the table grow.
    pub fn reset(&mut self, key: K)
    where
        T: Default,
    {
        if let Some(value) = self.get_mut(key) {
            *value = T::default();
        }
    }
}

impl<K: Key, T> Index<K> for Table<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        &self.0[key.index()]
    }
}

impl<K: Key, T> IndexMut<K> for Table<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut self.0[key.index()]
    }
}
