//! Draws the races as an SVG of bar charts, each with a linear scale of its own.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result};
use esker_benches::physics::report::{Row, rounded};
use esker_benches::physics::rules::serve::Entrant;

use crate::card::{Event, label};

/// The events that are drawn, two to a line.
const PANELS: [&str; 6] = ["sleepers", "awake-1", "churn", "turnover", "dig", "blast-1"];
const PANEL_WIDTH: usize = 440;
const LONGEST_BAR: f64 = 205.0;
const LINE: usize = 24;
const MARGIN: usize = 20;

fn panel(svg: &mut String, title: &str, rows: &[Row]) -> Result<()> {
    let is_ours = |row: &Row| row.subject == label(Entrant::Esker);
    let ours = rows.iter().find(|row| is_ours(row)).context("Esker is not in the race")?.figure.amount();
    let slowest = rows.iter().map(|row| row.figure.amount()).fold(0.0, f64::max);
    let mut rows: Vec<&Row> = rows.iter().collect();
    rows.sort_by(|a, b| a.figure.amount().total_cmp(&b.figure.amount()));
    writeln!(svg, r#"<text font-size="14" font-weight="bold">{title}</text>"#)?;
    for (row, y) in rows.into_iter().zip((LINE..).step_by(LINE)) {
        let width = (LONGEST_BAR * row.figure.amount() / slowest).max(1.5);
        let (fill, weight, ratio) = if is_ours(row) {
            ("#0b7a75", "bold", String::new())
        } else {
            ("#aab3bc", "normal", format!(" ({}×)", rounded(row.figure.amount() / ours)))
        };
        writeln!(svg, r#"<text x="86" y="{y}" text-anchor="end" font-weight="{weight}">{}</text>"#, row.subject)?;
        writeln!(svg, r#"<rect x="94" y="{}" width="{width:.1}" height="16" fill="{fill}"/>"#, y - 12)?;
        writeln!(svg, r#"<text x="{:.1}" y="{y}" font-weight="{weight}">{}{ratio}</text>"#, width + 100.0, row.figure)?;
    }
    Ok(())
}

/// The chart of these results, which are keyed by event.
pub fn draw(events: &[Event], results: &BTreeMap<String, Vec<Row>>) -> Result<String> {
    let (mut body, mut y) = (String::new(), MARGIN + 2 * LINE);
    for pair in PANELS.chunks(2) {
        let mut lines = 0;
        for (name, x) in pair.iter().zip((MARGIN..).step_by(PANEL_WIDTH)) {
            let event = events.iter().find(|event| event.name == *name).expect("each panel is an event");
            let rows =
                results.get(*name).with_context(|| format!("the chart needs a run of `{name}` with every entrant"))?;
            writeln!(body, r#"<g transform="translate({x} {y})">"#)?;
            panel(&mut body, event.title, rows)?;
            writeln!(body, "</g>")?;
            lines = lines.max(rows.len());
        }
        y += (lines + 2) * LINE;
    }
    let (width, height) = (2 * PANEL_WIDTH + MARGIN, y - LINE);
    Ok(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">
<title>Esker and its peers on the same scenes</title>
<rect width="{width}" height="{height}" rx="6" fill="#ffffff"/>
<text x="{MARGIN}" y="30" fill="#59636e">Time on one thread, and as a multiple of Esker's. Shorter is better. The first four are whole ticks.</text>
{body}</svg>
"##
    ))
}
