//! Reads and checks command-line flags.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

pub struct Flags(HashMap<String, String>);

impl Flags {
    /// Each of `valued` takes a value. Each of `ignored` takes none, and changes nothing.
    pub fn read(valued: &[&str], ignored: &[&str]) -> Result<Self, String> {
        let mut values = HashMap::new();
        let mut words = std::env::args().skip(1);
        while let Some(word) = words.next() {
            match word.strip_prefix("--") {
                Some(flag) if valued.contains(&flag) => {
                    let value = words.next().ok_or_else(|| format!("{word} needs a value"))?;
                    values.insert(flag.to_owned(), value);
                }
                Some(flag) if ignored.contains(&flag) => {}
                _ => return Err(format!("unknown argument \"{word}\"")),
            }
        }
        Ok(Self(values))
    }

    pub fn text<'a>(&'a self, flag: &str, default: &'a str) -> &'a str {
        self.0.get(flag).map_or(default, String::as_str)
    }

    pub fn number<T>(
        &self,
        flag: &str,
        default: &str,
        range: RangeInclusive<T>,
    ) -> Result<T, String>
    where
        T: FromStr + PartialOrd + Display,
    {
        bounded(flag, self.text(flag, default), range)
    }
}

pub fn bounded<T>(flag: &str, text: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: FromStr + PartialOrd + Display,
{
    text.parse().ok().filter(|value| range.contains(value)).ok_or_else(|| {
        format!(
            "--{flag} must be a number from {} to {}, not \"{text}\"",
            range.start(),
            range.end()
        )
    })
}

/// Ends the program as `waystride-loadtest` does when it cannot start.
pub fn give_up(error: impl Display) -> ! {
    eprintln!("error: {error}");
    std::process::exit(2)
}
