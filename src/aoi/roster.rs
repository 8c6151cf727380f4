//! Dense lists of small integers, one list a tower, with moves between them in constant time.

#[derive(Debug)]
pub(crate) struct Roster {
    lists: Vec<Vec<u32>>,
    /// Each member's index within its list.
    seats: Vec<u32>,
}

impl Roster {
    pub fn new(lists: usize) -> Self {
        Self { lists: vec![Vec::new(); lists], seats: Vec::new() }
    }

    pub fn list(&self, list: usize) -> &[u32] {
        &self.lists[list]
    }

    /// Moves a member between two lists, either of which may be none.
    pub fn transfer(&mut self, member: u32, from: Option<usize>, to: Option<usize>) {
        if let Some(from) = from {
            let (list, seat) = (&mut self.lists[from], self.seats[member as usize]);
            list.swap_remove(seat as usize);
            if let Some(&moved) = list.get(seat as usize) {
                self.seats[moved as usize] = seat;
            }
        }
        if let Some(to) = to {
            *entry(&mut self.seats, member) = self.lists[to].len() as u32;
            self.lists[to].push(member);
        }
    }
}

/// An element of a table that grows to fit its index.
pub(crate) fn entry<T: Default>(table: &mut Vec<T>, index: u32) -> &mut T {
    if index as usize >= table.len() {
        table.resize_with(index as usize + 1, T::default);
    }
    &mut table[index as usize]
}
