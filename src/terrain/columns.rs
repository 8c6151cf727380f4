//! Packs and unpacks heights in the compact format that `terrain.proto` describes.

use smallvec::SmallVec;

use super::{MAX_SPANS, MAX_STOREYS, Span, Surface, TerrainError};

type Column = SmallVec<[Span; 2]>;

pub(super) fn pack_floors(floors: &[i32]) -> Vec<i32> {
    std::iter::once(&0).chain(floors).zip(floors).map(|(before, floor)| floor - before).collect()
}

pub(super) fn unpack_floors(mut numbers: Vec<i32>) -> Vec<i32> {
    let mut floor = 0_i32;
    for number in &mut numbers {
        floor = floor.saturating_add(*number);
        *number = floor;
    }
    numbers.shrink_to_fit();
    numbers
}

pub(super) fn pack(starts: &[u32], spans: &[Span]) -> Vec<i32> {
    let columns = starts.windows(2).map(|ends| &spans[ends[0] as usize..ends[1] as usize]);
    let (mut columns, mut numbers, mut floor) = (columns.peekable(), Vec::new(), 0);
    while let Some(column) = columns.next() {
        let repeats = 1 + std::iter::from_fn(|| columns.next_if_eq(&column)).count();
        numbers.extend([repeats as i32, column.len() as i32]);
        for span in column {
            let room =
                if span.ceiling_cm == Span::SKY_CM { 0 } else { span.ceiling_cm - span.floor_cm };
            numbers.extend([span.floor_cm - floor, room, span.surface.0.into()]);
            floor = span.floor_cm;
        }
    }
    numbers
}

/// Unpacks the columns, of which there must be `expected`. They are counted before any run is expanded, because a few
/// numbers can expand to gigabytes.
pub(super) fn unpack(
    numbers: &[i32],
    expected: usize,
) -> Result<impl Iterator<Item = Column>, TerrainError> {
    let (mut cells, mut spans) = (0_usize, 0_usize);
    for run in runs(numbers) {
        let (repeats, column) = run.ok_or(TerrainError::Relief("the columns are damaged"))?;
        cells = cells.saturating_add(repeats);
        spans = spans.saturating_add(repeats.saturating_mul(column.len()));
    }
    if cells != expected {
        return Err(TerrainError::CellCount { expected });
    }
    if spans > MAX_SPANS {
        return Err(TerrainError::TooManySpans);
    }
    Ok(runs(numbers).flatten().flat_map(|(repeats, column)| std::iter::repeat_n(column, repeats)))
}

fn runs(mut numbers: &[i32]) -> impl Iterator<Item = Option<(usize, Column)>> {
    let mut floor_cm = 0_i32;
    let mut run = move |numbers: &mut &[i32]| {
        let (&[repeats, count], rest) = std::mem::take(numbers).split_first_chunk()?;
        let count = usize::try_from(count).ok().filter(|&count| count <= MAX_STOREYS)?;
        let (spans, rest) = rest.split_at_checked(3 * count)?;
        *numbers = rest;
        let column = spans.as_chunks().0.iter().map(|&[rise, room, surface]| {
            floor_cm = floor_cm.saturating_add(rise);
            let ceiling_cm = if room == 0 { Span::SKY_CM } else { floor_cm.saturating_add(room) };
            Span { floor_cm, ceiling_cm, surface: Surface(surface as u8) }
        });
        Some((usize::try_from(repeats).ok()?, column.collect()))
    };
    std::iter::from_fn(move || (!numbers.is_empty()).then(|| run(&mut numbers)))
}
