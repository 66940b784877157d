//! The XML within a workbook, which the archive's checksums keep from the target `table`.
//!
//! An input is the text of each of the parts, with a zero byte between them.

#![no_main]

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// In the order of the seed that scripts/fuzz makes.
const PARTS: [&str; 6] = [
    "_rels/.rels",
    "xl/_rels/workbook.xml.rels",
    "xl/workbook.xml",
    "xl/styles.xml",
    "xl/worksheets/sheet2.xml",
    "xl/sharedStrings.xml",
];

libfuzzer_sys::fuzz_target!(|parts: &[u8]| {
    let mut archive = ZipWriter::new(Cursor::new(vec![]));
    for (name, text) in PARTS.into_iter().zip(parts.split(|byte| *byte == 0)) {
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file(name, stored).unwrap();
        archive.write_all(text).unwrap();
    }
    snell_fuzz::read_table(archive.finish().unwrap().get_ref());
});
