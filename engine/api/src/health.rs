use serde::{Deserialize, Serialize};

/// What a table's log says of its files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TableHealth {
    /// `schema.name`, quoted where SQL needs it.
    pub table: String,
    /// The most severe first.
    pub anomalies: Vec<Anomaly>,
    /// Why mlv cannot maintain it, if it cannot.
    pub problem: Option<String>,
    pub version: u64,
    pub checkpoint_version: Option<u64>,
    pub physical_rows: u64,
    pub deleted_rows: u64,
    pub files: u64,
    pub files_with_deletions: u64,
    pub bytes: u64,
    /// Counts of files, laid out as [`HISTOGRAMS`].
    pub histograms: [[u64; 9]; 3],
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Anomaly {
    /// Fabric's, from 1 to 4.
    pub code: u8,
    pub description: String,
    pub evidence: String,
}

pub struct Histogram {
    /// What its columns' names start with.
    pub prefix: &'static str,
    pub title: &'static str,
    /// Each bin's label, and the least value in it.
    pub bins: [(&'static str, u64); 9],
}

const ROW_BINS: [(&str, u64); 9] = [
    ("[0]", 0),
    ("[1,10)", 1),
    ("[10,100)", 10),
    ("[100,1k)", 100),
    ("[1k,10k)", 1000),
    ("[10k,100k)", 10_000),
    ("[100k,1M)", 100_000),
    ("[1M,10M)", 1_000_000),
    ("[10M+)", 10_000_000),
];

const SIZE_BINS: [(&str, u64); 9] = [
    ("[0]", 0),
    ("[1,1KiB)", 1),
    ("[1KiB,16KiB)", 1 << 10),
    ("[16KiB,256KiB)", 16 << 10),
    ("[256KiB,4MiB)", 256 << 10),
    ("[4MiB,64MiB)", 4 << 20),
    ("[64MiB,1GiB)", 64 << 20),
    ("[1GiB,16GiB)", 1 << 30),
    ("[16GiB+)", 16 << 30),
];

pub const HISTOGRAMS: [Histogram; 3] = [
    Histogram { prefix: "FileRowCount", title: "Files by rows", bins: ROW_BINS },
    Histogram { prefix: "FileDeletedRowCount", title: "Files by deleted rows", bins: ROW_BINS },
    Histogram { prefix: "FileSize", title: "Files by size", bins: SIZE_BINS },
];

impl TableHealth {
    /// In a few words.
    pub fn verdict(&self) -> String {
        match (self.anomalies.first(), &self.problem) {
            (Some(worst), _) => worst.description.clone(),
            (None, Some(_)) => "Not maintained".into(),
            (None, None) => "Healthy".into(),
        }
    }
}

impl Histogram {
    pub fn bin_of(&self, value: u64) -> usize {
        self.bins.iter().rposition(|(_, least)| *least <= value).unwrap_or(0)
    }
}

/// Checks one table or all, and optimises those that have an anomaly.
pub fn maintenance_script(table: Option<&str>) -> String {
    match table.map(crate::quote_string) {
        Some(table) => format!(
            "BEGIN
  DECLARE name STRING DEFAULT {table};
  IF (SELECT PotentialAnomalyType FROM table_health(name)) > 0 THEN
    OPTIMIZE IDENTIFIER(name);
  END IF;
END"
        ),
        None => "BEGIN
  FOR t AS SELECT TableName, PotentialAnomalyType FROM sys.table_health WHERE Problem IS NULL DO
    IF t.PotentialAnomalyType > 0 THEN
      OPTIMIZE IDENTIFIER(t.TableName);
    END IF;
  END FOR;
END"
        .into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_holds_its_lower_bound_and_not_its_upper() {
        let rows = [0, 1, 9, 10, 9_999_999, 10_000_000, u64::MAX].map(|count| HISTOGRAMS[0].bin_of(count));
        assert_eq!(rows, [0, 1, 1, 2, 7, 8, 8]);
        assert_eq!([1023, 1024, 16 << 30].map(|bytes| HISTOGRAMS[2].bin_of(bytes)), [1, 2, 8]);
    }
}
