//! Reads a missed coverage limit from a test run's output.
//! Only the two numbers are kept, since a finding may leave the machine.

use crate::core::words::pattern;

const MESSAGES: [&str; 4] = [
    // pytest-cov
    r"coverage of (?<limit>[\d.]+)% not reached\. Total coverage: (?<total>[\d.]+)%",
    // coverage.py
    r"total of (?<total>[\d.]+) is less than fail-under=(?<limit>[\d.]+)",
    // Jest
    r"coverage threshold for \w+ \((?<limit>[\d.]+)%\) not met: (?<total>[\d.]+)%",
    // Vitest, c8 and nyc
    r"Coverage for \w+ \((?<total>[\d.]+)%\) does not meet .*threshold \((?<limit>[\d.]+)%\)",
];

pub fn missed_limit(output: &str) -> Option<String> {
    let found = MESSAGES.iter().find_map(|message| pattern(message).captures(output))?;
    let [total, limit] = ["total", "limit"].map(|name| found[name].parse::<f64>().ok());
    Some(format!("coverage is {}%, and it needs {}%", total?, limit?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_message_gives_the_two_numbers() {
        for output in [
            "FAIL Required test coverage of 100% not reached. Total coverage: 98.00%",
            "Coverage failure: total of 98 is less than fail-under=100",
            r#"Jest: "global" coverage threshold for statements (100%) not met: 98%"#,
            "ERROR: Coverage for lines (98%) does not meet global threshold (100%)",
        ] {
            assert_eq!(missed_limit(output).unwrap(), "coverage is 98%, and it needs 100%");
        }
        assert_eq!(missed_limit("Total coverage: 98.00%"), None);
    }
}
