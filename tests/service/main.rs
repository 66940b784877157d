//! Tests of the `snell` binary, as its users meet it.

mod access;
mod batch;
mod book;
mod chain;
mod command_line;
mod errors;
mod exercise;
mod harness;
mod implied;
mod jobs;
mod lifecycle;
mod manual;
mod market_data;
mod notes;
mod openapi;
mod pricing;
mod requests;
mod risk;
mod time;
mod transfers;
