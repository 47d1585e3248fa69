//! `report.html`: one file that needs no network. Its text and tables are written here, and `script/` hands the
//! figures to Apache ECharts.

pub mod comparison;
mod digest;
mod findings;
mod ledger;
mod link;
mod node_map;
mod page;
pub mod run;
mod settings;
mod table;
mod terms;
mod timelines;
mod trust;
pub mod tuning;
mod validation;
mod variant_summary;
mod waits;
mod wording;

pub use digest::Digest;
pub use page::list_that_names;

pub const REPORT: &str = "report.html";
