//! The bytes of a file of trades, scenarios or quotes: text, or the archive of a workbook.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| snell_fuzz::read_table(file));
