//! Tests' results as JUnit XML.

use crate::output::printable;
use mlv_api::{Finding, ProjectOutcome, Severity, TestOutcome};
use quick_xml::Writer;
use quick_xml::events::BytesText;
use std::io::{self, Write};

/// An error that kept the tests from running is a failed case too, so that the report is never empty and green.
pub fn write(out: impl Write, outcome: &ProjectOutcome) -> io::Result<()> {
    let errors = outcome.findings.iter().filter(|finding| finding.severity == Severity::Error);
    let as_case = |error: &Finding| TestOutcome {
        name: error.diagnostic.class.clone(),
        file: error.file.clone().unwrap_or_default(),
        duration_ms: 0,
        failure: Some(error.clone()),
    };
    let cases: Vec<TestOutcome> = errors.map(as_case).chain(outcome.tests.iter().cloned()).collect();
    let (tests, failures) =
        (cases.len().to_string(), cases.iter().filter(|it| it.failure.is_some()).count().to_string());
    let mut writer = Writer::new_with_indent(out, b' ', 2);
    writer.create_element("testsuites").write_inner_content(|writer| {
        let suite = writer.create_element("testsuite").with_attributes([
            ("name", "mlv"),
            ("tests", &tests),
            ("failures", &failures),
        ]);
        suite.write_inner_content(|writer| cases.iter().try_for_each(|it| case(writer, it))).map(drop)
    })?;
    writeln!(writer.get_mut())
}

fn case(writer: &mut Writer<impl Write>, test: &TestOutcome) -> io::Result<()> {
    let (name, file, time) =
        (printable(&test.name), printable(&test.file), (test.duration_ms as f64 / 1000.0).to_string());
    let element =
        writer.create_element("testcase").with_attributes([("name", &*name), ("classname", &file), ("time", &time)]);
    let Some(failure) = &test.failure else { return element.write_empty().map(drop) };
    let message = printable(&failure.diagnostic.message);
    let text = format!("{}\n{message}", printable(&failure.place().unwrap_or_default()));
    let attributes = [("type", &*failure.diagnostic.class), ("message", message.lines().next().unwrap_or_default())];
    element
        .write_inner_content(|writer| {
            writer
                .create_element("failure")
                .with_attributes(attributes)
                .write_text_content(BytesText::new(&text))
                .map(drop)
        })
        .map(drop)
}
