//! A trace: where an engine had a character at each frame, as CSV.

use std::io::Read;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use glam::DVec3;

use crate::text;

const MAX_BYTES: u64 = 512 << 20;
const MAX_SECONDS: f64 = 86_400.0;
const MAX_METRES: f64 = 1e6;
/// How many lines may come before the header, such as a title.
const MAX_TITLE_LINES: usize = 20;
const REQUIRED: [&str; 4] = ["t", "x", "y", "z"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// In seconds.
    pub time: f64,
    pub position: DVec3,
    pub on_floor: Option<bool>,
}

/// Reads a `.csv` or `.csv.gz` file. An error does not name the file.
pub fn read(path: &Path) -> Result<Vec<Frame>, String> {
    let mut bytes = text::read_bytes(path, MAX_BYTES)?;
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        let packed = std::mem::take(&mut bytes);
        let unpacked = flate2::read::MultiGzDecoder::new(&packed[..])
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes);
        if unpacked.map_err(|error| format!("is not gzip that can be read: {error}"))? as u64
            > MAX_BYTES
        {
            return Err(format!("unpacks to more than the limit of {} MiB", MAX_BYTES >> 20));
        }
    }
    parse(&text::decode(bytes)?)
}

fn records(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::None)
        .from_reader(text.as_bytes())
}

/// The index of each column in a row.
struct Columns {
    required: [usize; 4],
    on_floor: Option<usize>,
    count: usize,
}

impl Columns {
    fn of(header: &StringRecord) -> Option<Self> {
        let find =
            |name: &str| header.iter().position(|field| clean(field).eq_ignore_ascii_case(name));
        let [t, x, y, z] = REQUIRED.map(find);
        Some(Self {
            required: [t.or_else(|| find("time"))?, x?, y?, z?],
            on_floor: find("on_floor"),
            count: header.len(),
        })
    }
}

/// Removes the spaces and quotes around a field. The CSV reader leaves the quotes if there is a space before them.
fn clean(field: &str) -> &str {
    field.trim().trim_matches('"').trim()
}

pub fn parse(text: &str) -> Result<Vec<Frame>, String> {
    let with_header = |delimiter| {
        let mut reader = records(text, delimiter);
        let columns = reader
            .records()
            .take(MAX_TITLE_LINES)
            .flatten()
            .find_map(|record| Columns::of(&record))?;
        Some((reader, columns))
    };
    let (mut reader, columns) = [b',', b';', b'\t', b'|'].into_iter().find_map(with_header).ok_or(
        "has no header with the columns t, x, y and z; put one on its first line, with commas, semicolons or tabs between them",
    )?;
    let (mut frames, mut record, mut decimal_mark) = (Vec::new(), StringRecord::new(), None);
    while reader.read_record(&mut record).map_err(|error| error.to_string())? {
        if record.iter().all(|field| clean(field).is_empty()) {
            continue;
        }
        let frame =
            row(&record, &columns, &mut decimal_mark).and_then(|frame| check_time(frame, &frames));
        frames.push(frame.map_err(|problem| {
            // The position that the CSV reader gives for a record can include the line breaks before it.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
            format!(
                "line {}: {problem}",
                text[..start].replace("\r\n", "\n").matches(['\r', '\n']).count() + 1
            )
        })?);
    }
    if frames.len() < 2 {
        return Err("has fewer than two rows under its header".into());
    }
    Ok(frames)
}

fn row(
    record: &StringRecord,
    columns: &Columns,
    decimal_mark: &mut Option<char>,
) -> Result<Frame, String> {
    if record.iter().skip(columns.count).any(|field| !clean(field).is_empty()) {
        let (found, count) = (record.len(), columns.count);
        return Err(format!(
            "it has {found} fields and the header has {count}; write numbers with a dot for decimals"
        ));
    }
    let mut numbers = [0.0; 4];
    for ((number, column), name) in numbers.iter_mut().zip(columns.required).zip(REQUIRED) {
        let field = record.get(column).map(clean).filter(|field| !field.is_empty());
        let field = field.ok_or_else(|| format!("it has no {name}"))?;
        *number = parse_number(field, decimal_mark)
            .map_err(|problem| format!("its {name} is {:?}, {problem}", excerpt(field)))?;
    }
    let [time, x, y, z] = numbers;
    if DVec3::new(x, y, z).abs().max_element() > MAX_METRES {
        return Err(
            "its position is over 1,000 km from the origin; give x, y and z in metres".into()
        );
    }
    let on_floor = match columns.on_floor.and_then(|column| record.get(column)).map_or("", clean) {
        "" => None,
        "1" => Some(true),
        "0" => Some(false),
        word => Some(
            parse_flag(word)
                .ok_or_else(|| format!("its on_floor is {:?}; write 1 or 0", excerpt(word)))?,
        ),
    };
    Ok(Frame { time, position: DVec3::new(x, y, z), on_floor })
}

/// Parses a number. A file must use only one `decimal_mark`, so that the thousands in `1,234` are never read as a
/// fraction in a file whose decimals use a dot.
fn parse_number(field: &str, decimal_mark: &mut Option<char>) -> Result<f64, &'static str> {
    let mut marks = field.chars().filter(|letter| matches!(letter, '.' | ','));
    if marks.any(|mark| *decimal_mark.get_or_insert(mark) != mark) {
        return Err(
            "but the file has both dots and commas in its numbers; write them with no mark for thousands",
        );
    }
    let number =
        field.parse().or_else(|_| field.replace(',', ".").replace('−', "-").parse::<f64>());
    number.ok().filter(|number| number.is_finite()).ok_or("which is not a number")
}

fn parse_flag(word: &str) -> Option<bool> {
    match word.to_lowercase().replace(',', ".").as_str() {
        "true" | "yes" => Some(true),
        "false" | "no" => Some(false),
        number => number
            .parse::<f64>()
            .ok()
            .filter(|&number| number == 0.0 || number == 1.0)
            .map(|number| number == 1.0),
    }
}

fn check_time(frame: Frame, before: &[Frame]) -> Result<Frame, String> {
    match (before.first(), before.last()) {
        (_, Some(last)) if frame.time < last.time => Err(format!(
            "its t of {} is less than the {} of the row before; keep one character in a file, in order",
            frame.time, last.time
        )),
        (Some(first), _) if frame.time - first.time > MAX_SECONDS => {
            Err("it is over a day after the first row; give t in seconds".into())
        }
        _ => Ok(frame),
    }
}

fn excerpt(field: &str) -> String {
    field.chars().take(40).collect()
}
