//! The frame of a report. Every method but `markup` escapes the text that it is given, and sentences lose their paths' folders.

use super::findings::{Finding, Tone};
use super::table::{self, TableRow};
use super::terms;
use super::wording::text;
use crate::escape::{is_unfit, json_without, markup};
use crate::meter::Figure;
use itertools::Itertools;
use serde::Serialize;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_WARNINGS: usize = 200;

/// Followed by the name of the file that lists the report, and a quote.
const OPENING: &str = "<!DOCTYPE html>\n<html lang=\"en\" data-listed-in=\"";
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";
const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = concat!(
    include_str!("script/charts.js"),
    include_str!("script/export.js"),
    include_str!("script/span.js"),
    include_str!("script/timelines.js"),
    include_str!("script/waits.js"),
    include_str!("script/nodes.js"),
    include_str!("script/ledger.js"),
    include_str!("script/comparison.js"),
    include_str!("script/validation.js"),
    include_str!("script/tuning.js"),
    include_str!("script/tables.js"),
    include_str!("script/terms.js"),
    include_str!("script/address.js"),
    include_str!("script/main.js")
);
const ECHARTS: &str = include_str!("echarts/echarts.min.js");
const LICENCES: [&str; 4] = [
    include_str!("echarts/NOTICE"),
    include_str!("echarts/LICENSE"),
    include_str!("echarts/LICENSE-zrender"),
    include_str!("echarts/LICENSE-d3"),
];

/// The name of the file that lists the report at `path`, which tells a run's report from a sweep's. `None` if the file
/// is no report.
pub fn list_that_names(path: &Path) -> Option<String> {
    let mut start = String::new();
    File::open(path.is_file().then_some(path)?).ok()?.take(2 * OPENING.len() as u64).read_to_string(&mut start).ok()?;
    Some(start.strip_prefix(OPENING)?.split_once('"')?.0.into())
}

/// The figures at the top of every report.
pub const MAIN_FIGURES: [&str; 3] = ["fairness_deviation", "wasted_work_gb_s", "am_preemptions"];

pub fn declared(name: &str) -> &'static Figure {
    Figure::named(name).expect("the summary has the figure")
}

pub struct Page {
    name: String,
    body: String,
    sections: Vec<&'static str>,
}

impl Page {
    /// Every page opens with its verdict and its findings.
    pub fn new(name: &str, verdict: &str, tone: Tone, findings: &[Finding]) -> Page {
        let mut page = Page { name: markup(name), body: "<section>\n".into(), sections: Vec::new() };
        page.element("p", &format!("verdict {}", tone.class()), verdict);
        page.section("Findings");
        page.body += &format!("<ol class=\"findings\">\n{}</ol>\n", findings.iter().map(Finding::html).join(""));
        page
    }

    /// Each headline is a label, with its value and a remark.
    pub fn headlines(&mut self, headlines: impl IntoIterator<Item = (impl AsRef<str>, (String, String))>) {
        self.body += "<div class=\"headlines\">\n";
        for (label, (value, remark)) in headlines {
            self.body += "<div>\n";
            self.element("p", "label", label.as_ref());
            self.element("p", "value", &value);
            self.element("p", "hint", &remark);
            self.body += "</div>\n";
        }
        self.body += "</div>\n";
    }

    fn element(&mut self, tag: &str, class: &str, words: &str) {
        self.body += &format!("<{tag} class=\"{class}\">{}</{tag}>\n", text(words));
    }

    /// Adds HTML in which the caller has escaped the text.
    pub fn markup(&mut self, html: &str) {
        self.body += html;
    }

    pub fn section(&mut self, title: &'static str) {
        self.body += &format!("</section>\n<section id=\"{}\">\n<h2>{title}</h2>\n", anchor(title));
        self.sections.push(title);
    }

    pub fn subheading(&mut self, title: &str) {
        self.element("h3", "", title);
    }

    pub fn input_warnings(&mut self, warnings: &[impl AsRef<str>]) {
        if warnings.is_empty() {
            return;
        }
        self.section("Warnings about the input");
        self.list(warnings.iter().take(MAX_WARNINGS).map(|warning| warning.as_ref().to_owned()));
        if warnings.len() > MAX_WARNINGS {
            self.hint(&format!("There are {} more in this folder's JSON files.", warnings.len() - MAX_WARNINGS));
        }
    }

    pub fn hint(&mut self, text: &str) {
        self.element("p", "hint", text);
    }

    pub fn list(&mut self, sentences: impl IntoIterator<Item = String>) {
        self.body += "<ul>\n";
        for sentence in sentences {
            self.element("li", "", &sentence);
        }
        self.body += "</ul>\n";
    }

    /// Each line starts with `-` or `+`, or else names a file.
    pub fn diff(&mut self, lines: &[String]) {
        for line in lines {
            let class =
                [("-", "diff removed"), ("+", "diff added")].into_iter().find(|(sign, _)| line.starts_with(sign));
            self.element("p", class.map_or("diff", |(_, class)| class), line);
        }
    }

    pub fn definitions(&mut self, pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>) {
        self.body += "<dl>\n";
        for (term, definition) in pairs {
            self.element("dt", "", term.as_ref());
            self.element("dd", "", &definition);
        }
        self.body += "</dl>\n";
    }

    pub fn table(&mut self, rows: impl Iterator<Item = TableRow<impl AsRef<str>>>) {
        self.body += &table::html(rows);
    }

    /// `kind` names the function in `script/` that draws it.
    pub fn chart(&mut self, kind: &str, data: &impl Serialize) {
        let json = serde_json::to_string(data).expect("every key is text");
        // Without a `<`, no name can end the element.
        let is_plain = json.is_ascii() && !json.contains('<') && !json.contains('\x7f');
        let json = if is_plain { json } else { json_without(&json, |c| c == '<' || is_unfit(c)) };
        self.body += &format!("<script type=\"application/json\" data-chart=\"{kind}\">{json}</script>\n");
    }

    /// `list` is the file that will list the report, and `version` is that of the yarnsim that made the runs.
    pub fn finish(mut self, list: &str, version: &str) -> String {
        // A chart's data and a table's rows are long, and have only names.
        let is_prose = |line: &&str| !line.starts_with("<script") && !line.starts_with("<tr>");
        let terms = terms::html(&self.body.lines().filter(is_prose).join("\n"));
        self.section("Terms");
        self.body += &terms;
        let Page { name, body, sections } = self;
        let version = markup(version);
        let link = |title: &&str| format!("<a href=\"#{}\">{title}</a>", anchor(title));
        let links = sections.iter().map(link).join(" ");
        let licences = markup(&LICENCES.join("\n\n").replace('\r', ""));
        format!(
            r#"{OPENING}{list}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{name} - yarnsim</title>
<style>
{STYLE}</style>
</head>
<body>
<header><h1>{name}</h1><nav>{links}</nav></header>
<main>
<noscript><p>The charts need JavaScript. The text and the tables do not.</p></noscript>
{body}</section>
</main>
<footer><details><summary>Simulated by yarnsim {version}. Drawn with Apache ECharts, under these licences.</summary>
<pre>{licences}</pre></details></footer>
<script>{ECHARTS}</script>
<script>
{SCRIPT}</script>
</body>
</html>
"#
        )
    }
}

fn anchor(title: &str) -> String {
    title.to_lowercase().replace(' ', "-")
}
