//! The `table` check.

use crate::support::checking::{checking, utf16, verify_with};

const ORDERS: &str = "path = 'a.csv'\ncolumns = ['order_id', 'café']\nunique = ['order_id']\nrows = 2";

#[test]
fn a_table_as_a_spreadsheet_saves_it_reads_as_a_clean_one() {
    let (named, unnamed) = (checking("table", ORDERS), checking("table", "path = 'a.csv'\nrows = 2"));
    let texts = [
        "order_id,café\n1,2.5\n2,3",
        "order_id;café\n1;2,5\n2;3,5\n",
        "order_id\tcafé\r1\ta, b\r2\tc\r",
        "order_id|café\n1|5\" disk\n2|\n",
        "\u{feff}\" Order ID \", \"CAFÉ\"\r\n1,a\r\n2,b\r\n",
        "\n\norder_id,café\n\n1,a\n,\n  \n2,b\n,\n",
        "order_id,café\n1,\"a\n\n\"\"b\"\",c\"\n2,\"\"",
        "Orders, first quarter\nExported today\n\norder_id;café;x\n1;a;\n2;b;\n",
        "Orders,,\n,,\norder_id,café,\n1,a,\n2,b,\n",
        "order_id,café\n1,a,\n2,b,\n",
        "order_id,café\n--,-\n1,2\n2,3\nTotal:,5\n\n",
        "sep=:\r\norder_id:café\r\n1:a,b\r\n2:c,d\r\n",
    ];
    let encoded = [utf16("order_id\tcafé\r\n1\ta\r\n2\tb\r\n"), b"order\xa0id;caf\xe9\n1;\x80\n2;b\n".to_vec()];
    for table in texts.map(Vec::from).into_iter().chain(encoded) {
        println!("{:?}", String::from_utf8_lossy(&table));
        verify_with(&named, "a.csv", &table).exits(0);
        verify_with(&unnamed, "a.csv", &table).exits(0);
    }
}

#[test]
fn a_table_with_a_corner_cut_fails_at_its_line() {
    let sandbox = checking("table", ORDERS);
    for (table, found) in [
        ("", "is empty"),
        (",\n,\n", "has no header"),
        ("order_id,café\n", "has 0 rows"),
        ("order_id,café\n1,a\n,\n", "has 1 row"),
        ("order_id,café\n1,2\nTotal,2\n", "has 1 row"),
        ("order_id,tea\n1,a\n2,b\n", "no column \"café\" among \"order_id\", \"tea\""),
        ("order_id,café,Café,café\n1,a,a,a\n2,b,b,b\n", "two columns are called"),
        ("order_id,café\r\n1,\"a\r\nb\"\r\n\r\n2", "line 5 has 1 cell, and the header on line 1 has 2"),
        ("order_id,café\n1,a\n2,b,c\n", "line 3 has 3 cells"),
        ("order_id,café\n1,a\n2,\"b\nc\n", "line 3 opens a quote that is never closed"),
        ("order_id,café\n1,a\norder_id,café\n", "line 3 repeats the header"),
        ("order_id,café\n1,a\n 1,b\n", "line 3: order_id \"1\" is also on line 2"),
        ("PK\x03\x04\0\0", "is not text"),
    ] {
        verify_with(&sandbox, "a.csv", table).exits(1).says(found);
    }
}

#[test]
fn only_a_table_that_reads_two_ways_needs_a_delimiter() {
    let table = "a,b;c\n1,2;3\n";
    verify_with(&checking("table", "path = 'a.csv'"), "a.csv", table).exits(1).says("set `delimiter`");
    verify_with(&checking("table", "path = 'a.csv'\ndelimiter = ';'"), "a.csv", table).exits(0);
    verify_with(&checking("table", "path = 'a.csv'\ncolumns = ['c']"), "a.csv", table).exits(0);
    verify_with(&checking("table", "path = 'a.csv'\nrows = 3"), "a.csv", "name\nLee; Bo\nAnn\nCy\n").exits(0);
    verify_with(&checking("table", "path = 'a.csv'"), "a.csv", "name\n,,\n;;\n").exits(1).says("0 rows");
}

#[test]
fn json_rows_are_judged_as_a_table() {
    let sandbox = checking("table", "path = 'a.json'\ncolumns = ['id']\nunique = ['id']");
    verify_with(&sandbox, "a.json", utf16(r#"[{"id": 1}, {"ID": 2}]"#)).exits(0).says("2 rows");
    for (table, found) in [
        ("[]", "has 0 rows"),
        (r#"[{"id": 1}, {"id": 2}"#, "not valid JSON"),
        (r#"[{"id": 1}] ["#, "not valid JSON"),
        (r#"{"id": [1]}"#, "an array of rows"),
        (r#"[{"id": 1}, {}]"#, "row 2: the row is empty"),
        (r#"[{"id": 1}, {"x": 2}]"#, "row 2: no column \"id\""),
        (r#"[{"id": 1}, {"id": "1"}]"#, "row 2: id \"1\" is also on row 1"),
    ] {
        verify_with(&sandbox, "a.json", table).exits(1).says(found);
    }
    let sandbox = checking("table", "path = 'a.jsonl'\ncolumns = ['id']\nrows = 2");
    verify_with(&sandbox, "a.jsonl", "{\"id\": 1}\r\n\r\n{\"id\": 2}").exits(0);
    verify_with(&sandbox, "a.jsonl", "{\"id\": 1}\n{\"id\": 2").exits(1).says("line 2: not valid JSON");
    verify_with(&sandbox, "a.jsonl", r#"[{"id": 1}, {"id": 2}]"#).exits(1).says("name the file .json");
}

#[test]
fn rows_are_counted_against_bounds_a_source_or_a_command() {
    for (rows, code, found) in [
        ("{ min = 2, max = 2 }", 0, "2 rows"),
        ("{ min = 3 }", 1, "at least 3 rows"),
        ("{ max = 1 }", 1, "1 to 1 rows"),
        ("{ same_as = 'two.jsonl' }", 0, "2 rows"),
        ("{ same_as = '*.jsonl' }", 1, "and *.jsonl has 3"),
        ("{ same_as = 'gone.csv' }", 1, "gone.csv"),
        ("{ command = 'wc -l two.jsonl' }", 0, "2 rows"),
        ("{ command = ['echo', '3'] }", 1, "counts 3"),
        ("{ command = 'echo 2; echo 3' }", 3, "not a number"),
        ("{ command = 'echo 2; false' }", 3, "false"),
    ] {
        let sandbox = checking("table", &format!("path = 'a.csv'\nrows = {rows}"));
        sandbox.write("one.jsonl", "1\n");
        sandbox.write("two.jsonl", "1\n2\n");
        verify_with(&sandbox, "a.csv", "id\n1\n2\n").exits(code).says(found);
    }
}

#[test]
fn no_rows_pass_only_where_the_contract_says_so() {
    for (rows, code) in [("{ same_as = 'a.csv' }", 1), ("{ same_as = 'a.csv', min = 0 }", 0), ("0", 0)] {
        let sandbox = checking("table", &format!("path = 'b.csv'\nrows = {rows}"));
        sandbox.write("a.csv", "id\n");
        verify_with(&sandbox, "b.csv", "id\n").exits(code);
    }
}

#[test]
fn a_key_spans_its_columns_and_all_parts_of_the_table() {
    let sandbox = checking("table", "path = 'part-*.csv'\nunique = ['day', 'shop']\nrows = 3");
    sandbox.write("part-1.csv", "day,shop\n1,a\n1,b\n");
    verify_with(&sandbox, "part-2.csv", "shop,day\na,2\n").exits(0);
    verify_with(&sandbox, "part-2.csv", "shop,day\nb,1\n").exits(1).says("is also on line 3 of part-1.csv");
}

#[test]
fn the_limit_is_on_a_row_and_not_on_the_file() {
    let megabyte = "x".repeat(1 << 20);
    for (path, start, row, end) in
        [("a.csv", "id\n", "X\n", ""), ("a.jsonl", "", "\"X\"\n", ""), ("a.json", "[", "\"X\",", "1]")]
    {
        let sandbox = checking("table", &format!("path = '{path}'"));
        verify_with(&sandbox, path, [start, &row.replace('X', &megabyte).repeat(9), end].concat()).exits(0);
        let endless = [start, &row.replace('X', &megabyte.repeat(9)), end].concat();
        verify_with(&sandbox, path, endless).exits(3).says("over the limit of 8 MiB");
    }
}
