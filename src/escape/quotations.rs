//! Keeps what an error quotes of a file, or of another program's output, out of what is sent to others.

const WITHHELD: &str = "…";
/// Shorter numbers are kept, since they name columns, rounds and exit statuses.
const MIN_WITHHELD_NUMBER_CHARS: usize = 4;

/// The place and the cause in an error message, without the input that it quotes.
///
/// A message shows input on its later lines, between quotes, or as a bare number. Backticks also enclose yarnsim's own
/// keys, so what `is_own_word` accepts between them stays.
pub fn without_quotations(message: &str, is_own_word: impl Fn(&str) -> bool) -> String {
    let line = message.lines().next().unwrap_or_default();
    let place_length = line.find(": ").filter(|&end| !line[..end].contains(['"', '`'])).unwrap_or(0);
    let (place, mut rest) = line.split_at(place_length);
    let mut kept = place.to_string();
    while let Some(next) = rest.chars().next() {
        let starts_word = !kept.ends_with(char::is_alphanumeric);
        let length = if next == '"' || next == '`' || next == '\'' && starts_word {
            let (inside, length) = quotation(rest, next);
            let is_suggestion = kept.ends_with("did you mean ");
            let shown = match next {
                '`' if is_suggestion || inside.starts_with("yarn.") => inside.into(),
                '`' => own_words_of_key(inside, &is_own_word),
                _ => WITHHELD.into(),
            };
            kept += &format!("{next}{shown}{next}");
            length
        } else if kept.ends_with(' ') && rest.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
            let word = rest.split([' ', '"', '`']).next().unwrap_or(rest).trim_end_matches([':', ';', ',', ')']);
            kept += if word.len() < MIN_WITHHELD_NUMBER_CHARS { word } else { WITHHELD };
            word.len()
        } else {
            kept.push(next);
            next.len_utf8()
        };
        rest = &rest[length..];
    }
    kept
}

/// What is inside the quotation that starts `text`, and its length with its marks. One left open takes all the rest.
fn quotation(text: &str, mark: char) -> (&str, usize) {
    let mut is_escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        // Only double quotes escape the marks inside them, so a mark in the middle of a word closes nothing.
        let closes = || !text[at + 1..].starts_with(|c: char| c.is_alphanumeric() || c == mark);
        if c == mark && !is_escaped && closes() {
            return (&text[1..at], at + 1);
        }
        is_escaped = mark == '"' && c == '\\' && !is_escaped;
    }
    ("", text.len())
}

fn own_words_of_key(key: &str, is_own_word: impl Fn(&str) -> bool) -> String {
    let is_index = |part: &str| part.len() < MIN_WITHHELD_NUMBER_CHARS && part.parse::<u16>().is_ok();
    let parts = key.split('.').map(|part| if is_index(part) || is_own_word(part) { part } else { WITHHELD });
    parts.collect::<Vec<_>>().join(".")
}

#[test]
fn an_error_keeps_its_place_and_its_cause() {
    for (message, kept) in [
        (r#"2024.env:1: "KEY=a\" b" has 1 of 6 columns"#, r#"2024.env:1: "…" has 1 of 6 columns"#),
        ("a.toml:2: this is not valid TOML\n    KEY=hidden", "a.toml:2: this is not valid TOML"),
        ("a:1: unknown key `nodes.0.hid`den`; did you mean `x`?", "a:1: unknown key `nodes.0.…`; did you mean `x`?"),
        ("a:1: unknown key `hid\nden`", "a:1: unknown key `…`"),
        ("a:1: `nodes` is -123456: see the file's top", "a:1: `nodes` is …: see the file's top"),
        ("a.xml:3: expected 'hidden' tag, not ''' at 3:1", "a.xml:3: expected '…' tag, not '…' at 3:1"),
    ] {
        assert_eq!(without_quotations(message, |word| word == "nodes"), kept);
    }
}
