//! The class of an API error, for a client that gives only a status or a message.

use crate::core::record::ErrorClass::{self, *};

pub fn class_of_status(status: u64) -> Option<ErrorClass> {
    Some(match status {
        401 | 403 => AuthenticationFailed,
        402 => BillingError,
        404 => ModelNotFound,
        429 => RateLimit,
        503 | 529 => Overloaded,
        408 | 500..600 => ServerError,
        400..500 => InvalidRequest,
        _ => return None,
    })
}

/// An account with no credit gets a 429 too, so some words count before the status.
pub fn class_of_message(message: &str) -> ErrorClass {
    let message = message.to_lowercase();
    let says = |table: &[(&str, ErrorClass)]| table.iter().find(|(words, _)| message.contains(words)).map(|it| it.1);
    let numbers = message.split(|it: char| it.is_whitespace() || ":,[]()".contains(it));
    let by_status = || numbers.filter_map(|word| class_of_status(word.parse().ok()?)).next();
    let by_words = [
        ("rate limit", RateLimit),
        ("api key", AuthenticationFailed),
        ("usage limit", RateLimit),
        ("at capacity", Overloaded),
        ("high demand", Overloaded),
        ("disconnected", ServerError),
        ("connection", ServerError),
        ("context window", InvalidRequest),
    ];
    let billing = says(&[("insufficient_quota", BillingError), ("billing details", BillingError)]);
    billing.or_else(by_status).or_else(|| says(&by_words)).unwrap_or(Unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_classed_by_its_status_and_else_by_its_words() {
        for (message, class) in [
            (
                "unexpected status 401 Unauthorized: Invalid API key, url: http://127.0.0.1:39937/v1",
                AuthenticationFailed,
            ),
            ("exceeded retry limit, last status: 429 Too Many Requests", RateLimit),
            ("[API Error: 429 You exceeded your quota, please check your plan and billing details]", BillingError),
            ("[API Error: 500 Internal]", ServerError),
            ("You've hit your usage limit.", RateLimit),
            ("[API Error: Invalid API key]", AuthenticationFailed),
            ("it took 4000 ms", Unknown),
        ] {
            assert_eq!(class_of_message(message), class, "{message}");
        }
    }
}
