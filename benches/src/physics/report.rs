//! One line of the contest's table.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A measured amount.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Figure {
    /// A time.
    Time(Duration),
    /// Bytes of heap.
    Bytes(f64),
    /// A number of things.
    Count(usize),
}

impl Figure {
    /// The amount, in seconds, bytes or things.
    pub fn amount(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes,
            Self::Count(count) => count as f64,
        }
    }
}

/// A number to three significant digits, or to the unit if it has more before the point.
pub fn rounded(number: f64) -> String {
    let decimals = [1.0, 10.0, 100.0].into_iter().filter(|limit| number.abs() < *limit).count();
    format!("{number:.decimals$}")
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units: &[(f64, &str)] = match self {
            Self::Time(_) => &[(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")],
            Self::Bytes(_) => &[(1_048_576.0, "MiB"), (1024.0, "KiB"), (1.0, "B")],
            Self::Count(count) => return f.pad(&count.to_string()),
        };
        let (size, unit) = units.iter().find(|(size, _)| self.amount().abs() >= *size).unwrap_or(&units[2]);
        f.pad(&format!("{} {unit}", rounded(self.amount() / size)))
    }
}

/// What a row is held to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// The row's own figure is at most this.
    AtMost(Figure),
    /// The row is at least this many times the one that it is compared with.
    RatioAtLeast(f64),
    /// The row is at most this many times the one that it is compared with.
    RatioAtMost(f64),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::AtMost(figure) => format!("≤ {figure}"),
            Self::RatioAtLeast(ratio) => format!("≥ {}×", (ratio * 100.0).round() / 100.0),
            Self::RatioAtMost(ratio) => format!("≤ {ratio}×"),
        })
    }
}

/// A figure, how it compares, and what it should be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// What was measured.
    pub subject: String,
    /// The result.
    pub figure: Figure,
    /// The figure over that of the scene's first row.
    pub ratio: Option<f64>,
    /// What it is held to.
    pub target: Option<Target>,
}

impl Row {
    /// A figure that is compared with nothing.
    pub fn new(subject: impl Into<String>, figure: Figure) -> Self {
        Self { subject: subject.into(), figure, ratio: None, target: None }
    }

    /// Compares the figure with another.
    pub fn over(self, base: Figure) -> Self {
        Self { ratio: Some(self.figure.amount() / base.amount()), ..self }
    }

    /// Holds the row to a target.
    pub fn held_to(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Whether it meets its target, if it has one.
    pub fn met(&self) -> Option<bool> {
        Some(match self.target? {
            Target::AtMost(limit) => self.figure.amount() <= limit.amount(),
            Target::RatioAtLeast(limit) => self.ratio? >= limit,
            Target::RatioAtMost(limit) => self.ratio? <= limit,
        })
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ratio = self.ratio.map(|ratio| format!("{}×", rounded(ratio))).unwrap_or_default();
        let target = self.target.map(|target| target.to_string()).unwrap_or_default();
        let met = self.met().map_or("", |met| if met { "met" } else { "MISSED" });
        f.write_str(format!("{:<44} {:>10} {ratio:>8}   {target:<11} {met}", self.subject, self.figure).trim_end())
    }
}
