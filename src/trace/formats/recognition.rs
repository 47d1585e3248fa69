//! Files that people take for job traces, and that are something else.

use super::node_lists::Kind;
use crate::trace::json::{has_key, is_json};

/// Given the start of a file that no format claims as its own.
pub fn complaint(start: &str) -> Option<String> {
    let what = if Kind::of(start).is_some() {
        return Some("this is a list of nodes, not of jobs; give it as the `path` of [[nodes]]".into());
    } else if has_key(start, &["schedulerInfo"]) {
        "an answer of /ws/v1/cluster/scheduler, which holds queues and no jobs, is"
    } else if has_key(start, &["vc"]) && has_key(start, &["attempts"]) {
        "Microsoft's Philly job log is"
    } else if is_json(start) {
        "this JSON is"
    } else {
        // Such as the headers that `curl -i` saves.
        let index = start.lines().position(opens_json)?;
        let complaint = format!("this looks like JSON below other text; remove what comes before line {}", index + 1);
        return start.contains("\":").then_some(complaint);
    };
    Some(format!(
        "{what} not a trace that yarnsim reads; in JSON, it reads SLS and Rumen traces, SYNTH settings and answers of \
         /ws/v1/cluster/apps, and anything else can be rewritten as its CSV"
    ))
}

/// A title may stand in square brackets too.
fn opens_json(line: &str) -> bool {
    line.trim_end() == "[" || line.starts_with(['{', '[']) && line.contains('{')
}
