//! Tries one check on one file, or on one answer of a server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use crate::support::sandbox::{Ran, Sandbox};

/// A repository whose contract has one check with these keys.
pub fn checking(kind: &str, keys: &str) -> Sandbox {
    let contract = format!("[[check]]\nname = 'it'\nkind = '{kind}'\n{keys}\n");
    Sandbox::with_repository(&[(".donewatch/default.toml", &contract)])
}

pub fn verify_with(sandbox: &Sandbox, path: &str, content: impl AsRef<[u8]>) -> Ran {
    sandbox.write(path, content);
    sandbox.donewatch(&["verify"])
}

pub fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// Answers one request on loopback, and gives the address.
pub fn serve_once(answer: impl Into<Vec<u8>>) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), answer.into());
    let address = format!("http://{}/orders", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
        let _ = client.write_all(&answer);
    });
    address
}

pub fn answer(status: u16, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nlocation: /elsewhere\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}
