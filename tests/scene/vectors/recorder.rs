//! Writes a script by running its steps.

use prost::Message;
use waystride::proto::{Hello, ServerFrame};

use super::script::{Player, encode, words};

#[derive(Default)]
pub struct Recorder {
    player: Player,
    pub text: String,
}

impl Recorder {
    pub fn note(&mut self, comment: &str) {
        self.text += &format!("# {comment}\n");
    }

    pub fn run(&mut self, step: &str) -> Vec<String> {
        let given = self.player.run(step);
        let sign = if given.is_empty() { "" } else { " = " };
        self.text += &format!("{step}{sign}{}\n", given.join(" "));
        given
    }

    /// A step with numbers, and the numbers that it gives.
    pub fn call(&mut self, name: &str, numbers: &[f64]) -> Vec<f64> {
        let step = [vec![name.into()], words(numbers.iter().copied())].concat().join(" ");
        self.run(&step).iter().filter_map(|word| word.parse().ok()).collect()
    }

    pub fn start(&mut self, spread: f64, give_up_ms: u64, address: &str, hello: &Hello) {
        self.run(&format!(
            "session {spread} {give_up_ms} {address} {}",
            encode(&hello.encode_to_vec())
        ));
    }

    pub fn hear(&mut self, frame: &ServerFrame) {
        self.run(&format!("hear {}", encode(&frame.encode_to_vec())));
    }
}
