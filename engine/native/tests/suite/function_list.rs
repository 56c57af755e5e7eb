use crate::client::{Client, Native};
use mlv_spark::function_reference;

#[test]
fn the_page_is_what_the_code_generates() {
    let page = crate::repository().join("docs/functions.md");
    if crate::is_recording() {
        std::fs::write(&page, function_reference::markdown()).unwrap();
    }
    assert!(
        std::fs::read_to_string(page).unwrap() == function_reference::markdown(),
        "docs/functions.md is stale: MLV_RECORD=1 ./dev test"
    );
}

/// Tries every function on every pairing of awkward arguments. Most calls are refused, and none may be a fault.
#[test]
fn no_call_is_a_fault() {
    let values = [
        "NULL",
        "0",
        "-1",
        "2147483647",
        "-9223372036854775808",
        "1.5",
        "double('nan')",
        "''",
        "'é%_\\\\['",
        "true",
        "x'ff'",
        "DATE '0001-01-01'",
        "TIMESTAMP '9999-12-31 23:59:59'",
        "INTERVAL 1 DAY",
        "array()",
        "array(1, NULL)",
        "map('a', 1)",
        "named_struct('a', 1)",
        "id",
        "string(id)",
    ];
    let (mut client, mut random, mut faults) = (Native::new(), fastrand::Rng::with_seed(7), Vec::new());
    let tries = if std::env::var_os("MLV_FULL").is_some() { 400 } else { 24 };
    for name in function_reference::names().collect::<std::collections::BTreeSet<_>>() {
        for attempt in 0..tries {
            let args: Vec<_> = (0..1 + attempt % 3).map(|_| values[random.usize(..values.len())]).collect();
            let query = format!("SELECT {name}({}) FROM range(2)", args.join(", "));
            faults.extend(
                client
                    .run(&query)
                    .error
                    .filter(|error| error.class == "INTERNAL_ERROR")
                    .map(|error| format!("{query}: {}", error.message)),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
