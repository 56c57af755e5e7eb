//! Every file format: the public samples in `../shared/fixtures/files`, damaged copies of them, and files that threads share.

use crate::client::{Client, Native};
use mlv_api::{Request, Response};

const SAMPLES: &[(&str, &str, usize)] = &[
    ("avro/alltypes_plain.snappy.avro", "", 8),
    ("avro/alltypes_plain.zstandard.avro", "", 8),
    ("avro/alltypes_nulls_plain.avro", "", 1),
    ("avro/fixed_length_decimal.avro", "", 24),
    ("avro/nested_records.avro", "", 2),
    ("avro/nullable.impala.avro", "", 7),
    ("avro/simple_enum.avro", "", 4),
    ("avro/timestamp_logical_types.avro", "", 2),
    ("orc/TestOrcFile.test1.orc", "", 2),
    ("orc/TestOrcFile.emptyFile.orc", "", 0),
    ("orc/decimal.orc", "", 6000),
    ("orc/orc_index_int_string.orc", "", 6000),
    ("csv/cars.csv", "header = true", 3),
    ("csv/cars.tsv", "header = true, sep = '\\t'", 3),
    ("csv/cars-alternative.csv", "header = true, sep = '|', quote = \"'\"", 3),
    ("csv/cars_iso-8859-1.csv", "header = true, encoding = 'ISO-8859-1', sep = 'þ'", 3),
    ("csv/comments.csv", "comment = '~'", 3),
    ("csv/dates.csv", "header = true", 4),
    ("csv/escape.csv", "header = true, escape = '|'", 1),
    ("csv/null_slashn_numbers.csv", "header = true, nullValue = '\\\\N'", 3),
    ("csv/aggregate_test_100.csv", "header = true, inferSchema = true", 100),
    ("csv/aggregate_test_100.csv.gz", "header = true", 100),
    ("json/basic.json", "", 12),
    ("json/basic_nulls.json", "", 12),
    ("json/arrays.json", "", 3),
    ("json/mixed_arrays.json", "", 4),
    ("json/mixed_arrays.json.gz", "", 4),
    ("json/nested_structs.json", "", 4),
];

crate::in_both_builds!(every_sample_gives_its_rows, a_damaged_file_is_an_error_and_never_a_crash);

/// `file` starts with its format.
fn load(file: &str, options: &str) -> String {
    let (format, options) =
        (file.split('/').next().unwrap(), if options.is_empty() { "mergeSchema = true" } else { options });
    format!(
        "CREATE OR REPLACE TABLE t;
         COPY INTO t FROM 'Files/{file}' FILEFORMAT = {format} FORMAT_OPTIONS ({options}) COPY_OPTIONS (mergeSchema = true)"
    )
}

fn every_sample_gives_its_rows(client: &mut dyn Client) {
    let Some(folder) = crate::shared("fixtures/files") else { return };
    assert_eq!(crate::files_under(&folder).len(), SAMPLES.len());
    client.put_folder(&folder);
    for (file, options, rows) in SAMPLES {
        assert_eq!(client.rows(&format!("{}; SELECT * FROM t", load(file, options))).len(), *rows, "{file}");
    }
}

fn a_damaged_file_is_an_error_and_never_a_crash(client: &mut dyn Client) {
    let (Some(folder), Some(inputs)) = (crate::shared("fixtures/files"), crate::shared("inputs")) else { return };
    let others = [
        ("excel/a.xlsx", "excel-dates/Files/in/shifts.xlsx"),
        ("parquet/a.parquet", "column-in-some-files/Files/in/a.parquet"),
    ];
    let samples = SAMPLES.iter().map(|(file, options, _)| (*file, *options, folder.join(file)));
    let (mut random, mut faults, mut refusals) = (fastrand::Rng::with_seed(5), Vec::new(), 0);
    for (file, options, path) in samples.chain(others.map(|(file, path)| (file, "", inputs.join(path)))) {
        let sound = std::fs::read(path).unwrap();
        for _ in 0..if std::env::var_os("MLV_FULL").is_some() { 300 } else { 8 } {
            let (mut bytes, at) = (sound.clone(), random.usize(..sound.len()));
            match random.u8(..5) {
                0 => bytes.truncate(at),
                1 => drop(bytes.remove(at)),
                2 => bytes[at..].iter_mut().take(6).for_each(|byte| *byte = 0xFE | random.u8(..2)),
                _ => bytes[at] = random.u8(..),
            }
            client.put(&format!("Files/{file}"), &bytes);
            let Some(error) = client.run(&load(file, options)).error else { continue };
            refusals += 1;
            faults.extend(
                (error.class == "INTERNAL_ERROR" || error.class.starts_with("ENGINE"))
                    .then(|| format!("{file} at {at}: {error}")),
            );
        }
    }
    assert!(faults.is_empty() && refusals > 50, "{refusals} refusals\n{}", faults.join("\n"));
}

#[test]
fn threads_that_share_a_file_read_each_row_once() {
    let (mut client, rows) = (Native::new(), 120_000);
    let notes =
        ["plain", "\"with, comma\"", "\"two\r\nlines\"", "\"a \"\"quote\"\"\n\"", "5\" nail", "\"back\\\"slash\""];
    let csv: String =
        (0..rows).map(|id| format!("{id},{},some padding to make it large\r\n", notes[id % notes.len()])).collect();
    client.put("Files/csv/big.csv", csv.as_bytes());
    client.rows(&load("csv/big.csv", "inferSchema = true"));
    let check = "SELECT concat_ws(' ', count(*), count(DISTINCT _c0), count(DISTINCT _c0 % 6, _c1)) FROM t";
    assert_eq!(client.value(check), "120000 120000 6");

    // The last row changes a type and adds a column.
    let row = |id| format!(r#"{{"_c0": {id}, "_c1": "}}\n{{ ], some padding {}"}}"#, id % 6);
    let objects: Vec<String> =
        (1..rows).map(row).chain([r#"{"_c0": 0.0, "_c1": "}\n{ ], some padding 0", "late": true}"#.into()]).collect();
    for text in [objects.join("\n"), format!("[{}]", objects.join(",\n"))] {
        client.put("Files/json/big.json", text.as_bytes());
        client.rows(&load("json/big.json", ""));
        assert_eq!(client.value(check), "120000 120000 6");
        assert_eq!(client.value("SELECT typeof(_c0) FROM t WHERE late"), "double");
    }
}

#[test]
fn a_result_downloads_in_each_format_and_text_stays_text() {
    let mut client = Native::new();
    let text = "SELECT -1 AS n, '=1+1' AS `=name`, '' AS blank, NULL AS n, array(1) AS list".into();
    let (Response::Sql(outcome), _) =
        client.request(Request::Sql(mlv_api::Script { text, keep_results: true, ..Default::default() }), &[])
    else {
        panic!("no outcome")
    };
    let cursor = outcome.result_sets().next().unwrap().cursor.unwrap();
    let [csv, json, parquet] =
        [mlv_api::FileFormat::Csv, mlv_api::FileFormat::Json, mlv_api::FileFormat::Parquet].map(|format| {
            let (Response::Bytes { bytes }, _) = client.request(Request::Download { cursor, format }, &[]) else {
                panic!("no file")
            };
            bytes
        });
    assert_eq!(
        String::from_utf8(csv).unwrap(),
        "\u{FEFF}\"n\",\"'=name\",\"blank\",\"n\",\"list\"\r\n-1,\"'=1+1\",\"\",,\"[1]\"\r\n"
    );
    assert_eq!(String::from_utf8(json).unwrap(), r#"[{"n":-1,"=name":"=1+1","blank":"","n_1":null,"list":[1]}]"#);
    client.put("Files/result.parquet", &parquet);
    assert_eq!(client.value("SELECT concat(n, `=name`, list[0]) FROM parquet.`Files/result.parquet`"), "-1=1+11");
}

#[test]
fn keys_are_masked_in_place() {
    let sql = "FROM 'https://h/a?sv=1&sig=k1' WITH (credential ('AWS_SECRET_KEY' = 'k)\\'2', AZURE_SAS_TOKEN \"é\")) x = 'kept'";
    let masked = "FROM 'https://h/a?sv=1&sig=**' WITH (credential ('AWS_SECRET_KEY' = '*****', AZURE_SAS_TOKEN \"**\")) x = 'kept'";
    assert_eq!(mlv_api::mask_secrets(sql), masked);
}

#[test]
fn a_kept_script_loses_the_whole_value_of_a_secret_setting_and_nothing_else() {
    // What stands between « and » is to be masked.
    for marked in [
        "SET my.password = «'ab;cd'»; SELECT 'é;'",
        r#"set my.password=«"a\";é"» ; SET my.token = «r'a\'»; SET my.secret = «`a;b`»; SELECT 1"#,
        "-- a=b; it's\nSET fs.azure.account.key.x = «KEY==»;\nSELECT 1",
        "-- to update\nSET /* a=b; /* c */ */ `my.sas` /* d */ = «a /* ; */ b»; SELECT 1",
        "BEGIN IF 1 = 1 THEN SET fs.s3a.secret.key = «KEY»; END IF; END",
        "--SET my.password = «'a;b'»\nSELECT 1; /* SET my.token = «KEY» */ SELECT 2",
        "SELECT 'never closed;\nSET my.password = «'a;b'»; SELECT 1",
        "SET my.password = «'never; closed»",
        "SET password = «abc»; SET db_token = «'a'»; SET api_key = «k»; SET token_count = 5; UPDATE t SET password = 1",
        "BEGIN DECLARE token STRING; SET token = 'next'; END",
        "SET my.colour = 'a;b'; SET my.password; RESET my.token; SELECT 'SET my.token = 1', offset.token = 1",
        "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET t.token = s.token",
    ] {
        let parts = marked.split(['«', '»']).enumerate();
        let masked: String =
            parts.map(|(at, part)| if at % 2 == 1 { "*".repeat(part.len()) } else { part.to_owned() }).collect();
        assert_eq!(mlv_api::mask_for_keeping(&marked.replace(['«', '»'], "")), masked);
    }
}
