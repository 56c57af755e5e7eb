//! Results on standard output.

use comfy_table::{CellAlignment, Table, presets};
use mlv_api::{ResultSet, Row};
use std::io::{self, BufWriter, Stdout, Write};

pub struct Printer(BufWriter<Stdout>);

impl Printer {
    pub fn new() -> Self {
        Self(BufWriter::with_capacity(1 << 16, io::stdout()))
    }

    pub fn text(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.0, "{text}")?;
        self.0.flush()
    }

    pub fn table(&mut self, result: &ResultSet) -> io::Result<()> {
        let mut table = Table::new();
        table
            .load_style(presets::UTF8_FULL_CONDENSED)
            .set_header(result.columns.iter().map(|column| printable(&column.name)));
        table.add_rows(
            result.rows.iter().map(|row| row.iter().map(|cell| printable(cell.as_deref().unwrap_or("NULL")))),
        );
        for (column, described) in table.column_iter_mut().zip(&result.columns) {
            if described.is_number() {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        self.text(&table.to_string())?;
        if result.rows.len() < result.row_count {
            writeln!(
                io::stderr(),
                "The first {} of {} rows. --format csv or json prints them all.",
                result.rows.len(),
                result.row_count
            )?;
        }
        Ok(())
    }

    /// NULL is an empty field, and the empty string is `""`.
    pub fn csv_rows(&mut self, rows: &[Row]) -> io::Result<()> {
        for row in rows {
            for (at, cell) in row.iter().enumerate() {
                self.0.write_all(if at == 0 { b"" } else { b"," })?;
                match cell {
                    Some(text) if text.is_empty() || text.contains([',', '"', '\n', '\r']) => {
                        write!(self.0, "\"{}\"", text.replace('"', "\"\""))?
                    }
                    Some(text) => self.0.write_all(text.as_bytes())?,
                    None => {}
                }
            }
            self.0.write_all(b"\n")?;
        }
        self.0.flush()
    }
}

/// Spells out the characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}
