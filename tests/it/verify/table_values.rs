//! A table's values: against a source, and against a schema.

use crate::support::sandbox::{Ran, Sandbox};
use crate::support::work::check;

const SOURCE: &str =
    "{\"id\": 1, \"total\": 10, \"city\": \"Köln\"}\n{\"id\": \"2\", \"total\": 1234.5, \"city\": null}\n";

fn verify(keys: &str, table: &[u8]) -> Ran {
    let sandbox = Sandbox::with_repository(&[
        ("source.jsonl", SOURCE),
        (
            "row.json",
            r##"{"properties": {"total": {"$ref": "#/$defs/sum"}}, "required": ["total"], "$defs": {"sum": {"minimum": 0, "type": "number"}}}"##,
        ),
    ]);
    sandbox.write(".donewatch/job.toml", check("table", &format!("path = 'out.csv'\n{keys}")));
    sandbox.write("out.csv", table);
    sandbox.donewatch(&["verify", "job"])
}

#[test]
fn the_values_must_be_the_sources_in_any_order_and_spelling() {
    let keys = "unique = 'id'\nrows = { same_as = 'source.jsonl' }\nsame_values = ['total', 'city']";
    for (table, code, said) in [
        (&b"City;Total;ID\r\n;1.234,50;2\r\nK\xf6ln;10,0;1.0\r\n"[..], 0, "2 rows"),
        ("id,total,city\n1,11,Köln\n3,5,\n".as_bytes(), 1, "1 row missing, 1 extra and 1 different"),
        (
            "id,total,city\n1,,Köln\n2,1234.5,\n".as_bytes(),
            1,
            "total \"\", city \"Köln\" on line 2, where the source has id \"1\", total \"10\"",
        ),
        ("id;total;city\n1;10,000;Köln\n2;1234,5;\n".as_bytes(), 1, "thousands or decimals"),
    ] {
        verify(keys, table).exits(code).says(said);
    }
    let with_no_key = "rows = { same_as = 'source.jsonl' }\nsame_values = 'total'";
    verify(with_no_key, b"total\n1234.5\n10\n").exits(0);
    verify(with_no_key, b"total\n10\n10\n").exits(1).says("1 row missing, 1 extra");
    verify("same_values = 'total'", b"").exits(2).says("needs a source");
}

#[test]
fn a_cell_is_read_as_the_type_that_the_schema_asks_for() {
    for (cell, code, said) in
        [("12,5", 0, ""), ("N/A", 1, "line 3: at /total"), ("-1", 1, "less than"), ("", 1, "required")]
    {
        verify("schema = 'row.json'", format!("id;Total\n1;3\n2;{cell}\n").as_bytes()).exits(code).says(said);
    }
}
