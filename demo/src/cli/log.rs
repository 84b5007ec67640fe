//! Sends the log to standard error, one plain line for each event.

use std::fmt;
use std::io::IsTerminal;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

pub fn to_standard_error() {
    let format = PlainLines { terminal: std::io::stderr().is_terminal() };
    tracing_subscriber::fmt().with_max_level(Level::INFO).with_writer(std::io::stderr).event_format(format).init();
}

struct PlainLines {
    terminal: bool,
}

impl<S, N> FormatEvent<S, N> for PlainLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut line: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        if self.terminal {
            // Erases the progress bar, which draws itself again on the next line.
            line.write_str("\r\x1b[2K")?;
        }
        match *event.metadata().level() {
            Level::ERROR => line.write_str("error: ")?,
            Level::WARN => line.write_str("warning: ")?,
            _ => {}
        }
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
