//! The report as a reader uses it, in a real browser: with a mouse at a desktop's width, and a finger at a phone's.

mod answers;
mod charts;
mod chromium;
mod every_page;
mod taking_away;

use crate::harness::Sandbox;
use chromium::{Chromium, Screen};
use serde_json::Value;

/// Opens the report in `out` on each screen, and afterwards requires that it made no error and no request.
fn on_both_screens(sandbox: &Sandbox, mut test: impl FnMut(&mut Chromium, Screen)) {
    let mut browser = Chromium::start();
    for screen in Screen::BOTH {
        eprintln!("on the {screen:?}");
        test(browser.open(&sandbox.path("out/report.html"), screen), screen);
        assert_eq!(browser.disturbances(), [&Value::Null; 0]);
    }
}

fn first(selector: &str) -> String {
    format!("document.querySelector('{selector}')")
}

/// The first element whose text has these words.
fn with_text(selector: &str, text: &str) -> String {
    format!("[...document.querySelectorAll('{selector}')].find((one) => one.textContent.includes('{text}'))")
}

fn text(page: &mut Chromium, element: &str) -> String {
    page.value(&format!("{element}.textContent")).as_str().unwrap().into()
}

fn texts(page: &mut Chromium, selector: &str) -> Vec<String> {
    serde_json::from_value(
        page.value(&format!("[...document.querySelectorAll('{selector}')].map((one) => one.textContent)")),
    )
    .unwrap()
}

fn number(page: &mut Chromium, expression: &str) -> f64 {
    page.value(expression).as_f64().unwrap()
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "{phrase:?} is missing from: {text}"));
}

fn plot(figure: &str) -> String {
    first(&format!("{figure} .plot"))
}

/// A part of what ECharts was told to draw in a figure, once that is in sight.
fn drawn(page: &mut Chromium, figure: &str, part: &str) -> Value {
    page.value(&format!("{}.scrollIntoView({{block: 'center'}})", plot(figure)));
    page.value(&format!("echarts.getInstanceByDom({}).getOption().{part}", plot(figure)))
}

fn span(page: &mut Chromium, figure: &str) -> [f64; 2] {
    let axis = drawn(page, figure, "xAxis[0]");
    ["min", "max"].map(|end| axis[end].as_f64().unwrap())
}

/// The tooltip's title, and then each label and value.
fn tooltip(page: &mut Chromium, figure: &str, place: [f64; 2]) -> Vec<String> {
    page.point(&plot(figure), place);
    texts(page, &format!("{figure} .tooltip > *"))
}

fn is_in_sight(page: &mut Chromium, element: &str) -> bool {
    let test = "box.top >= 0 && box.bottom <= innerHeight && box.left >= 0 && box.right <= innerWidth && box.width > 0";
    page.value(&format!("((box) => {test})({element}.getBoundingClientRect())")) == true
}
