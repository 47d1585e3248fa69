use super::*;
use crate::trace::formats::testing::{gzip, with_file};

/// Each object's `n`.
fn numbers(bytes: impl AsRef<[u8]>, skips_bad_rows: bool) -> Result<Vec<i64>> {
    with_file("t.json", bytes, |path| {
        let (mut objects, mut report) =
            (Objects::open(&[path], &["all"])?, Report { skips_bad_rows, ..Report::default() });
        std::iter::from_fn(|| objects.next(&mut report, |object, _| object.get("n").whole(0..=9)).transpose()).collect()
    })
}

#[test]
fn saved_forms_read_as_the_clean_one() {
    for text in [
        "{\"n\": 1}\n{\"n\": 2}\n",
        "{\"n\":1}{\"n\":2}",
        "\u{feff}[\r\n{\"n\": 1,},\r\n{\"N\": \"2\"},\r\n]",
        "// a } \"\r{\"n\": 1 // it's {\r}\r/* } **/ {\"s\": \"// \\\" } \\\\\" \"n\": 2.0}",
        "{\"all\": {\"all\": [{\"n\": 1}]}}\u{feff}{\"all\": null} {\"all\": {\"n\": 2}}",
    ] {
        assert!(has_key(text.trim_start_matches('\u{feff}'), &["n"]), "{text:?}");
        assert_eq!(numbers(text, false).unwrap(), [1, 2], "{text:?}");
    }
    assert!(!has_key("job0\t\"n\": 1", &["n"]) && !has_key("{\"a\": \"n\"}", &["n"]));
}

#[test]
fn damage_is_refused_with_its_line() {
    for (text, expected) in [
        ("{\"n\": 1}\r\n{/* a\r\nb */\r\n\"n\": \"x\"}", ":4: `n` is \"x\"; expected a whole number from 0 to 9"),
        ("[{\"n\": 1}, {\"n\": 1.5}]", ":1: object 2: `n` is \"1.5\""),
        ("{\"n\": 1}\n{\n\"n\" 2}", ":3: this is not valid JSON"),
        ("{\"n\": 1}\n{\"n\": 2,\n", ":2: the object that starts here is never closed"),
        ("[{\"n\": 1},\n", ":2: the file is cut short: a `]` is missing"),
        ("{\"n\": 1}\n{\"n: 2}\n", ":2: a quote is not closed"),
        ("{\"n\": 1}\nthe end", ":2: expected a JSON object"),
        (&format!("{{\"n\": {}", "[".repeat(100_000)), "64 levels"),
    ] {
        let message = numbers(text, false).unwrap_err().to_string();
        assert!(message.contains(expected), "{expected}: {message}");
    }
    assert_eq!(numbers("{\"n\": 1} {\"n\" 5} {\"n\": -1} {\"n\": 2}", true).unwrap(), [1, 2]);
}

#[test]
fn gzip_is_read_unless_it_is_cut_short() {
    let bytes = gzip(b"{\"n\": 1} {\"n\": 2}");
    assert_eq!(numbers(&bytes, false).unwrap(), [1, 2]);
    assert!(numbers(&bytes[..bytes.len() - 4], true).unwrap_err().to_string().contains("cut short or damaged"));
}
