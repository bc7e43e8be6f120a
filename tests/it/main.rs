//! The two binaries, as their users run them. The folders are those of src/.

mod alerts;
mod clients;
mod layout;
mod observe;
mod setup;
mod ship;
mod storage;
mod support;
mod unattended;
mod verify;
mod view;
mod work;
