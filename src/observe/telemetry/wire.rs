//! OTLP's two encodings, and its compression.

use std::io::Read;
use std::sync::LazyLock;

use flate2::read::MultiGzDecoder;
use hyper::StatusCode;
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};
use regex::bytes::{Captures, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The limit on a body, both before and after decompression. The client's largest batch, 512 records, is about 0.6 MiB.
pub const MAX_BODY: usize = 4 << 20;

/// Why a request was refused. The message holds nothing from the request.
#[derive(Debug)]
pub struct Refusal(pub StatusCode, pub &'static str);

pub const TOO_LARGE: Refusal =
    Refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is over the limit of 4 MiB: send smaller batches");

/// `google.rpc.Status`, the body of a refusal.
#[derive(Message, Serialize)]
pub struct RpcStatus {
    #[prost(string, tag = "2")]
    pub message: String,
}

#[derive(Debug, Clone, Copy)]
pub enum Encoding {
    Json,
    Protobuf,
}

impl Encoding {
    /// Reads a content type. A web page can send neither of the two without a CORS preflight, which is never granted.
    pub fn of(content_type: &str) -> Option<Self> {
        let essence = content_type.split(';').next()?.trim();
        [Self::Json, Self::Protobuf].into_iter().find(|it| it.content_type().eq_ignore_ascii_case(essence))
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Protobuf => "application/x-protobuf",
        }
    }

    pub fn decode<T: Message + Default + DeserializeOwned>(self, body: &[u8]) -> Result<T, Refusal> {
        let parts = match self {
            Self::Json => body.iter().filter(|byte| b"{[".contains(byte)).count() * JSON_WEIGHT,
            Self::Protobuf => weight_of_fields(body, 0),
        };
        if parts > MAX_WEIGHT {
            return Err(Refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the export has too many records: send smaller batches",
            ));
        }
        let decoded = match self {
            Self::Json => serde_json::from_slice(&UNREADABLE.replace_all(body, stand_in)).ok(),
            Self::Protobuf => T::decode(body).ok(),
        };
        decoded
            .ok_or(Refusal(StatusCode::BAD_REQUEST, "the body is not an OTLP export of this signal and content type"))
    }

    pub fn encode(self, message: &(impl Message + Serialize)) -> Vec<u8> {
        match self {
            // A full success must be `{}`, but the types would serialize it with a null.
            Self::Json if message.encoded_len() == 0 => b"{}".into(),
            Self::Json => serde_json::to_vec(message).expect("a response has only text keys"),
            Self::Protobuf => message.encode_to_vec(),
        }
    }
}

/// The limit on an export's weighted number of parts. They are counted before decoding, since two bytes can stand for a
/// record that takes 200 in memory.
const MAX_WEIGHT: usize = 600_000;
const JSON_WEIGHT: usize = 3;
const RECORD_WEIGHT: usize = 10;
/// The number of levels that weigh as a record: a resource, a scope, and a record or a metric.
const RECORD_DEPTH: usize = 3;
const MAX_DEPTH: usize = 100;

/// Adds up the weight of the fields that could be messages. It stops at bytes that are not a message, such as a text.
fn weight_of_fields(mut rest: &[u8], depth: usize) -> usize {
    let mut weight = 0;
    while let (Ok((_, kind)), true) = (decode_key(&mut rest), depth < MAX_DEPTH) {
        let length = match kind {
            WireType::Varint => decode_varint(&mut rest).map(|_| 0),
            WireType::LengthDelimited => decode_varint(&mut rest),
            WireType::SixtyFourBit => Ok(8),
            WireType::ThirtyTwoBit => Ok(4),
            WireType::StartGroup | WireType::EndGroup => Ok(0),
        };
        let Some(field) = length.ok().and_then(|length| rest.split_off(..usize::try_from(length).ok()?)) else { break };
        if kind == WireType::LengthDelimited {
            weight += weight_of_fields(field, depth + 1) + if depth < RECORD_DEPTH { RECORD_WEIGHT } else { 1 };
        }
    }
    weight
}

/// Matches two things that real exports have and the types reject: half of a surrogate pair, where the client cut a
/// text short, and an empty list as the Collector writes it. Neither occurs in a value that is kept.
static UNREADABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\\u[dD][89a-fA-F]|"(?:array|kvlist)Value"\s*:\s*\{\s*\}"#).expect("the pattern is valid")
});

fn stand_in(found: &Captures) -> &'static str {
    if found[0].starts_with(b"\\") { r"\u01" } else { r#""stringValue":"""# }
}

pub fn gunzip(body: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut plain = Vec::new();
    match MultiGzDecoder::new(body).take(MAX_BODY as u64 + 1).read_to_end(&mut plain) {
        Ok(..=MAX_BODY) => Ok(plain),
        Ok(_) => Err(TOO_LARGE),
        Err(_) => Err(Refusal(StatusCode::BAD_REQUEST, "the body is not whole gzip")),
    }
}
