//! Reads the SQL files and notebooks that paths name.

use crate::client::Failure;
use mlv_api::SourceFile;
use std::io;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// `-` is standard input.
pub fn read(file: &Path) -> Result<SourceFile, Failure> {
    let (path, mut bytes) = (file.strip_prefix(".").unwrap_or(file).display().to_string(), Vec::new());
    let read = if path == "-" {
        io::copy(&mut io::stdin(), &mut bytes)
    } else {
        std::fs::File::open(file).and_then(|mut file| io::copy(&mut file, &mut bytes))
    };
    read.map_err(|error| Failure::Usage(format!("Cannot read {path}: {error}")))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(SourceFile { path, text: text.into_owned(), ..SourceFile::default() }.with_line_feeds()),
        _ => Err(Failure::Usage(format!("{path} is not UTF-8 text. Save it as UTF-8."))),
    }
}

/// A folder gives its files at any depth, in order. A notebook with a `%run` also brings the notebooks beside it.
pub fn gather(paths: &[PathBuf]) -> Result<Vec<SourceFile>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_dir() { under(path, usize::MAX)? } else { vec![path.clone()] };
        if found.is_empty() {
            return Err(Failure::Usage(format!("There is no SQL file or notebook in {}.", path.display())));
        }
        for file in found {
            let in_folder = file.strip_prefix(path).ok().filter(|_| path.is_dir()).map(|it| it.display().to_string());
            files.push(SourceFile { in_folder, ..read(&file)? });
        }
    }
    let includers = files.iter().filter(|file| !file.is_plain_sql() && file.text.contains("%run"));
    let folders: std::collections::BTreeSet<_> =
        includers.filter_map(|file| workspace_of(file.path.as_ref())).collect();
    for folder in folders {
        let neighbours = under(&folder, 2)?.into_iter().filter_map(|file| read(&file).ok());
        files
            .extend(neighbours.filter(|file| !file.is_plain_sql()).map(|file| SourceFile { is_library: true, ..file }));
    }
    // One file may be named in several ways.
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| {
        (file.is_plain_sql() && file.in_folder.is_none())
            || std::fs::canonicalize(&file.path).map_or(true, |it| seen.insert(it))
    });
    Ok(files)
}

/// The folder that holds a notebook's file, or its `.Notebook` folder.
fn workspace_of(notebook: &Path) -> Option<PathBuf> {
    let is_in_own_folder = notebook.file_stem()? == "notebook-content";
    let notebook = std::path::absolute(notebook).ok()?;
    let folder = notebook.ancestors().nth(if is_in_own_folder { 2 } else { 1 })?;
    let relative =
        std::env::current_dir().ok().and_then(|here| Some(Path::new(".").join(folder.strip_prefix(here).ok()?)));
    Some(relative.unwrap_or(folder.into()))
}

fn under(folder: &Path, depth: usize) -> Result<Vec<PathBuf>, Failure> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let is_lake = || entry.file_type().is_dir() && entry.path().join("_mlv").is_dir();
        entry.depth() == 0 || !(SourceFile::is_ignored(&entry.file_name().to_string_lossy()) || is_lake())
    };
    let mut files = Vec::new();
    for entry in
        WalkDir::new(folder).max_depth(depth).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let entry = match entry {
            // A link to nothing, such as an editor's lock.
            Err(error)
                if error.depth() > 0 && error.io_error().is_some_and(|it| it.kind() == io::ErrorKind::NotFound) =>
            {
                continue;
            }
            entry => entry.map_err(|error| Failure::Usage(format!("Cannot read {}: {error}", folder.display())))?,
        };
        if entry.file_type().is_file() && SourceFile::is_source(&entry.file_name().to_string_lossy()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
