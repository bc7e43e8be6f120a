mod action;
mod proof;
mod pull_request;
