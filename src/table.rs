//! The small numbers that units and players have inside a scene, and tables that are indexed by them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// A unit's place in a scene's tables. Clients never see it, and it is used again after the unit has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitSlot(pub u32);

/// A player's place in a scene's tables. It is used again after the player has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Table<K, T>(Vec<T>, #[serde(skip)] PhantomData<K>);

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

    /// How many keys it has values for.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Adds default values until it has at least `len`.
    pub fn grow(&mut self, len: usize)
    where
        T: Default,
    {
        self.0.resize_with(len.max(self.0.len()), T::default);
    }

    /// The values, in the order of their keys and in parts of a size.
    pub fn chunks_mut(&mut self, size: usize) -> std::slice::ChunksMut<'_, T> {
        self.0.chunks_mut(size)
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

/// Values that are known by their indices. The index that was freed last is used first.
///
/// Unlike a `Slab`, it keeps that order through a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slots<T> {
    values: Vec<Option<T>>,
    free: Vec<usize>,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }
}

impl<T> Slots<T> {
    pub fn len(&self) -> usize {
        self.values.len() - self.free.len()
    }

    /// The index that the next value will get.
    pub fn vacant_key(&self) -> usize {
        self.free.last().copied().unwrap_or(self.values.len())
    }

    pub fn insert(&mut self, value: T) -> usize {
        let index = self.vacant_key();
        match self.free.pop() {
            Some(_) => self.values[index] = Some(value),
            None => self.values.push(Some(value)),
        }
        index
    }

    pub fn remove(&mut self, index: usize) -> T {
        self.free.push(index);
        self.values[index].take().expect(IN_USE)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.values.get(index)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        self.values.iter().enumerate().filter_map(|(index, value)| Some((index, value.as_ref()?)))
    }
}

const IN_USE: &str = "an index is used only while it has a value";

impl<T> Index<usize> for Slots<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.get(index).expect(IN_USE)
    }
}

impl<T> IndexMut<usize> for Slots<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        self.values[index].as_mut().expect(IN_USE)
    }
}
