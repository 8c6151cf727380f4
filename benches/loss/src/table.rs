//! The results as a Markdown table.

use crate::options::Options;
use crate::outcome::Outcome;
use crate::variant::Variant;

/// A heading, its decimals, and its value given an outcome and plain TCP's in the same round.
type Column = (&'static str, usize, fn(&Outcome, Option<&Outcome>) -> Option<f64>);

const COLUMNS: [Column; 12] = [
    ("Delivery p50, ms", 0, |it, _| it.report.delivery_p50_ms),
    ("Delivery p99, ms", 0, |it, _| it.report.delivery_p99_ms),
    ("p99 / TCP's", 2, |it, tcp| Some(it.report.delivery_p99_ms? / tcp?.report.delivery_p99_ms?)),
    ("Stalls a bot-minute", 1, |it, _| {
        Some(60.0 * it.report.stalls? / (it.report.connected * it.report.seconds))
    }),
    ("Stall p99, ms", 0, |it, _| it.report.stall_p99_ms),
    ("Corrections", 0, |it, _| Some(it.report.corrections)),
    ("Bot-minutes played", 0, |it, _| Some(it.minutes_played)),
    ("View errors", 0, |it, _| Some(it.report.view_errors)),
    ("Round trip, ms", 1, |it, _| Some(1000.0 * it.round_trip.as_secs_f64())),
    ("Loss, %", 2, |it, _| {
        let link = it.window.link;
        Some(100.0 * link.dropped as f64 / (link.dropped + link.passed) as f64)
    }),
    ("Link bytes a bot-second", 0, |it, _| {
        Some(it.window.link.bytes as f64 / (it.report.connected * it.window.time.as_secs_f64()))
    }),
    ("Server relay, % of a core", 1, |it, _| {
        Some(100.0 * it.window.relay_cpu.div_duration_f64(it.window.time))
    }),
];

pub fn render(options: &Options, outcomes: &[Outcome]) -> String {
    let Options { bots, seconds, rounds, delay_ms, loss, rto_min_ms, congestion, .. } = options;
    let mut text = format!(
        "{bots} bots for {rounds} x {seconds} s, with {delay_ms} ms and {loss}% loss each way. \
         Congestion control is {congestion}, and the thin variants' minimum RTO is {rto_min_ms} ms.\n"
    );
    if *rounds > 1 {
        text += "A cell is the median of the rounds, and then their range.\n";
    }
    let headings = COLUMNS.map(|(heading, ..)| heading).join(" | ");
    text += &format!("\n| Variant | Load | {headings} |\n");
    text += &format!("|---|---|{}\n", "--:|".repeat(COLUMNS.len()));

    let mut notes = String::new();
    for &load in &options.loads {
        let of = |variant| {
            outcomes.iter().filter(move |it| it.trial.load == load && it.trial.variant == variant)
        };
        let tcp_beside = |it: &Outcome| of(Variant::Tcp).find(|t| t.trial.round == it.trial.round);
        for &variant in &options.variants {
            let cells = COLUMNS.map(|(_, decimals, value)| {
                cell(of(variant).filter_map(|it| value(it, tcp_beside(it))), decimals)
            });
            text += &format!("| {variant} | {load} | {} |\n", cells.join(" | "));
            for outcome in of(variant) {
                let found = outcome.notes();
                if !found.is_empty() {
                    notes += &format!("- {}: {}.\n", outcome.trial, found.join("; "));
                }
            }
        }
    }
    if notes.is_empty() { text } else { format!("{text}\n{notes}") }
}

/// The median, and the range if the values differ.
fn cell(values: impl Iterator<Item = f64>, decimals: usize) -> String {
    let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return "-".into() };
    let median = values[last / 2].midpoint(values[values.len() / 2]);
    let [median, least, most] =
        [median, values[0], values[last]].map(|value| format!("{value:.decimals$}"));
    if least == most { median } else { format!("{median} ({least}–{most})") }
}
