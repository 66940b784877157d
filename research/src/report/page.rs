//! The self-contained HTML report. `maud` escapes every text, and `plotters` those within figures.

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Block, Report, Table};
use crate::statistics::{CONFIDENCE, ENOUGH_RUNS};

pub fn render(report: &Report, title: &str, status: &str, configuration: &str) -> Result<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                p { (status) " Brackets and bands are " (100.0 * CONFIDENCE) "% confidence intervals. "
                    "With fewer than " (ENOUGH_RUNS) " runs, a figure draws each run in place of a band." }
                @for each in report.lead.iter().chain(&report.blocks) { (block(each)?) }
                h2 { "Configuration" }
                pre { (configuration) }
            }
        }
    };
    Ok(page.into_string())
}

fn block(block: &Block) -> Result<Markup> {
    Ok(html! {
        @match block {
            Block::Heading(text) => h2 { (text) },
            Block::Text(text) => p { (text) },
            Block::Table(content) => (table(content)),
            Block::Folded(caption, content) => details {
                summary { (caption) }
                @for each in content { (self::block(each)?) }
            },
            Block::Figures(figures) => div.figures {
                @for each in figures {
                    figure role="img" aria-label=(each.title) { (PreEscaped(each.to_svg()?)) }
                }
            },
        }
    })
}

fn table(table: &Table) -> Markup {
    html! {
        div.scrolls { table {
            thead { tr { @for name in &table.header { th { (name) } } } }
            tbody { @for row in &table.rows { tr { @for cell in row { td { (cell) } } } } }
        } }
    }
}
