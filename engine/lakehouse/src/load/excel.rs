//! A worksheet as CSV text, so that headers, blank rows and types are dealt with as they are there.

use super::files::SourceFile;
use super::options::Options;
use crate::error::{Error, Result, bail};
use calamine::{DataRef, Reader, SheetVisible, Xlsx};
use std::io::Cursor;

/// Of a workbook's XML, and of the text made from it.
const MAX_BYTES: usize = 1 << 30;
const LAST_CELL: (u32, u32) = (1_048_575, 16_383);

/// Which cells to read, as `dataAddress` gives them. Rows and columns count from 0.
#[derive(Debug, Clone)]
pub(super) struct Area {
    /// As given, since a sheet's name may look like a cell.
    text: String,
    sheet: Option<String>,
    first: Option<(u32, u32)>,
    last: (u32, u32),
}

impl Default for Area {
    fn default() -> Self {
        Self { text: String::new(), sheet: None, first: None, last: LAST_CELL }
    }
}

impl Area {
    /// `Sheet`, `B2`, `B2:D9`, or a sheet, `!` and the cells.
    pub fn parse(text: &str) -> Option<Self> {
        let cells = |text: &str| match text.split_once(':') {
            Some((first, last)) => {
                cell(first).zip(cell(last)).filter(|(first, last)| first.0 <= last.0 && first.1 <= last.1)
            }
            None => cell(text).map(|first| (first, LAST_CELL)),
        };
        let (sheet, range) = match text.rsplit_once('!') {
            Some((sheet, range)) => (Some(sheet), Some(cells(range)?)),
            None => (Some(text).filter(|_| cells(text).is_none()), cells(text)),
        };
        let sheet = sheet.filter(|sheet| !sheet.is_empty()).map(|sheet| sheet.trim_matches('\'').replace("''", "'"));
        Some(Self {
            text: text.into(),
            sheet,
            first: range.map(|range| range.0),
            last: range.map_or(LAST_CELL, |range| range.1),
        })
    }
}

fn cell(text: &str) -> Option<(u32, u32)> {
    let text = text.replace('$', "").to_uppercase();
    let (letters, digits) = text.split_at(text.bytes().take_while(u8::is_ascii_uppercase).count());
    let column = (1..=3)
        .contains(&letters.len())
        .then(|| letters.bytes().fold(0, |sum, letter| sum * 26 + u32::from(letter - b'A') + 1))?;
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column - 1))
}

/// With a note, if there were other sheets to choose from.
pub(super) async fn as_csv(file: &SourceFile, options: &Options) -> Result<(String, Option<String>)> {
    let bytes = file.whole().await?;
    if bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err(Error::unsupported("old .xls or encrypted workbooks")
            .within(&file.name)
            .with_help("Save it as .xlsx."));
    }
    let unpacked = zip::ZipArchive::new(Cursor::new(&bytes)).map_err(|error| file.corrupt(error))?.decompressed_size();
    if unpacked.is_none_or(|size| size > MAX_BYTES as u128) {
        bail!("MLV_LIMIT", "{}: The workbook unpacks to over 1 GiB. Save the sheet as CSV.", file.name);
    }
    let mut book = Xlsx::new(Cursor::new(&bytes)).map_err(|error| file.corrupt(error))?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    let names: Vec<String> = sheets.into_iter().map(|sheet| sheet.name).collect();
    let named = names.iter().find(|name| name.to_lowercase() == options.area.text.to_lowercase());
    let area = &named.map_or(options.area.clone(), |name| Area { sheet: Some(name.clone()), ..Area::default() });
    let Some(sheet) =
        names.iter().find(|name| area.sheet.as_ref().is_none_or(|wanted| name.to_lowercase() == wanted.to_lowercase()))
    else {
        bail!(
            "MLV_INVALID_OPTION",
            "{} has no sheet '{}' for 'dataAddress'. It has: {}.",
            file.name,
            area.sheet.as_deref().unwrap_or_default(),
            names.join(", ")
        );
    };
    let (mut reader, mut cells, mut size) =
        (book.worksheet_cells_reader(sheet).map_err(|error| file.corrupt(error))?, Vec::new(), 0);
    let first = area.first.unwrap_or_default();
    while let Some(cell) = reader.next_cell_with_formula().map_err(|error| file.corrupt(error))? {
        let (row, column) = cell.pos;
        let is_inside = (first.0..=area.last.0).contains(&row) && (first.1..=area.last.1).contains(&column);
        if is_inside && cell.formula.is_some() && cell.value == DataRef::Empty {
            bail!(
                "MALFORMED_RECORD_IN_PARSING",
                "{}, row {}, column {}: Its formula has no stored value. Open the workbook in Excel and save it.",
                file.name,
                u64::from(row) + 1,
                u64::from(column) + 1
            );
        }
        if let Some(text) = shown(&cell.value).filter(|_| is_inside) {
            size += text.len() + size_of::<(u32, u32, String)>();
            cells.push((row, column, text));
        }
        if size > MAX_BYTES {
            bail!("MLV_LIMIT", "{}: The sheet holds over 1 GiB. Save it as CSV.", file.name);
        }
    }
    if cells.is_empty() && !area.text.is_empty() {
        bail!("MLV_INVALID_OPTION", "{} has nothing at the 'dataAddress' {}.", file.name, area.text);
    }
    let csv = laid_out(file, cells, area)?;
    let note = (area.sheet.is_none() && names.len() > 1)
        .then(|| format!("Read the sheet {sheet}, of {}. 'dataAddress' names another.", names.join(", ")));
    Ok((csv, note))
}

/// `cells` are those that hold something, each with its row and column.
fn laid_out(file: &SourceFile, mut cells: Vec<(u32, u32, String)>, area: &Area) -> Result<String> {
    cells.sort_by_key(|(row, column, _)| (*row, *column));
    let columns = || cells.iter().map(|(_, column, _)| *column);
    let (left, right) =
        (area.first.map(|first| first.1).or(columns().min()).unwrap_or(0), columns().max().unwrap_or(0));
    let rows: Vec<_> = cells.chunk_by(|a, b| a.0 == b.0).collect();
    if rows.len().saturating_mul(right.saturating_sub(left) as usize) > MAX_BYTES {
        bail!("MLV_LIMIT", "{}: The sheet's cells are spread too widely. Name them with 'dataAddress'.", file.name);
    }
    // Blank lines keep each row on the line of its number.
    let (mut csv, mut line) = (String::new(), 0);
    for cells in rows {
        csv += &"\n".repeat((cells[0].0 - std::mem::replace(&mut line, cells[0].0)) as usize);
        let mut at = left;
        for (_, column, text) in cells {
            csv.extend([
                &",".repeat((column - std::mem::replace(&mut at, *column)) as usize),
                "\"",
                &text.replace('"', "\"\""),
                "\"",
            ]);
        }
        csv += &",".repeat((right - at) as usize);
    }
    Ok(csv + "\n")
}

fn shown(value: &DataRef) -> Option<String> {
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => number.to_string(),
        // Excel shows 15 digits. The rest is noise from its arithmetic.
        DataRef::Float(number) if number.fract() != 0.0 => {
            format!("{number:.14e}").parse().unwrap_or(*number).to_string()
        }
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(serial) if !(0.0..2_958_466.0).contains(&serial.as_f64()) => serial.as_f64().to_string(),
        DataRef::DateTime(serial) if serial.is_duration() || serial.as_f64() < 1.0 => {
            let seconds = (serial.as_f64() * 86_400.0).round() as u64;
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(serial) => match serial.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, 0) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
            (year, month, day, hour, minute, second, milli) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
            }
        },
    })
}
