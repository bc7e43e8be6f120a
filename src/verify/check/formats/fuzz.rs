//! Tests that the readers of users' files give an answer or an error for any bytes.

use proptest::prelude::*;

use super::delimited::Delimited;
use super::outline::Outline;
use super::test_report::TestReport;
use crate::fuzz::{mangled, seeded};

const TABLE: &str = "Orders\n\nid;name;total\r\n1;\"a;\nb\";9,5\r\n2;c;3\r\n";
const PAGE: &str = "---\ntitle: A\n---\n# One é\n[a](b.md#c) ![d][e] <a id='f' href=\"g\">\n\n[e]: h%20i.png\n";
const REPORT: &str =
    "<testsuites><testsuite tests='2'><testcase name='a'/><testcase><failure/></testcase></testsuite></testsuites>";

fn file_of(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_table_has_no_more_rows_than_lines_and_each_has_its_columns(bytes in mangled(TABLE)) {
        let (file, mut widths) = (file_of(&bytes), Vec::new());
        let _ = Delimited::open(file.path(), None, &["id"]).and_then(|table| {
            table.each_row(&["id", "total"], &mut |_, cells| {
                widths.push(cells.len());
                Ok(())
            })
        });
        prop_assert!(widths.len() <= bytes.iter().filter(|byte| b"\r\n".contains(byte)).count());
        prop_assert!(widths.iter().all(|width| *width == 2));
    }

    #[test]
    fn each_link_of_a_page_is_on_one_of_its_lines(bytes in mangled(PAGE)) {
        if let Ok(outline) = Outline::read(file_of(&bytes).path()) {
            let _ = outline.front_matter();
            let lines = 1..=bytes.split(|byte| b"\r\n".contains(byte)).count();
            prop_assert!(outline.targets.iter().all(|(line, _)| lines.contains(line)));
        }
    }

    #[test]
    fn a_report_never_counts_more_tests_than_it_lists(bytes in mangled(REPORT)) {
        let text = String::from_utf8_lossy(&bytes);
        if let Ok(report) = TestReport::parse(&text) {
            prop_assert!(report.ran <= text.matches("testcase").count() as u64);
        }
    }
}
