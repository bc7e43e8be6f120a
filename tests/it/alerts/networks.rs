//! A company's proxy and certificate authority.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::thread;

use crate::support::checking::{answer, checking};
use crate::support::run_double::Running;

#[test]
fn a_request_goes_through_the_proxy_of_its_scheme() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut sandbox = checking("http", "url = 'http://shop.invalid/orders'\nstatus = 200");
    sandbox.variables.push(("http_proxy".into(), proxy.local_addr().unwrap().to_string()));
    sandbox.variables.push(("HTTPS_PROXY".into(), "http://127.0.0.1:1".into()));
    let asked = thread::spawn(move || {
        let (stream, _) = proxy.accept().unwrap();
        let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
        ["HTTP/1.1 200 OK\r\n\r\n".into(), answer(200, "")].map(|reply| {
            let head = Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty()));
            (&stream).write_all(reply.as_bytes()).unwrap();
            head[0].clone()
        })
    });
    sandbox.donewatch(&["verify"]).exits(0);
    assert_eq!(asked.join().unwrap(), ["CONNECT shop.invalid:80 HTTP/1.1", "GET /orders HTTP/1.1"]);
}

#[test]
#[ignore = "needs openssl"]
fn a_private_authority_is_trusted_from_a_file_or_a_folder() {
    let mut sandbox = checking("http", "url = 'https://127.0.0.1:PORT'\nstatus = 200");
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    sandbox.sh(&format!(
        "cd ..; mkdir ca; {request} -subj /CN=ca -keyout ca.key -out ca/ca.pem; openssl rehash ca
        {request} -subj /CN=server -CA ca/ca.pem -CAkey ca.key -keyout key.pem -out server.pem \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    ));
    let mut command = sandbox.command("openssl");
    command.args("s_server -www -accept 127.0.0.1:0 -cert ../server.pem -key ../key.pem".split(' '));
    let mut server = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let port = lines.find_map(|line| Some(line.strip_prefix("ACCEPT 127.0.0.1:")?.to_owned())).unwrap();
    sandbox.sh(&format!("perl -pi -e s/PORT/{port}/ .donewatch/*.toml"));
    sandbox.donewatch(&["verify"]).exits(3).says("certificate");
    for (name, path) in [("SSL_CERT_FILE", "../ca/ca.pem"), ("SSL_CERT_DIR", "../ca")] {
        sandbox.variables = vec![(name.into(), path.into())];
        sandbox.donewatch(&["verify"]).exits(0);
    }
}
