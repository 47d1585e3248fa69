//! Keeps the folders of the user's machine out of what is sent to others.

use std::path::Path;

const QUOTES: [char; 5] = ['"', '\'', '`', '“', '”'];
/// Messages name the ResourceManager's REST resources, which are no files.
const REST_PREFIX: &str = "/ws/v1/";
const MAX_NAME_BYTES: usize = 255;

/// Cuts every absolute path in the text down to its last name: `python3 /home/ann/a.py` becomes `python3 a.py`.
pub fn without_folders(text: &str) -> String {
    let (mut kept, mut at) = (String::with_capacity(text.len()), 0);
    while let Some(next) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        if let Some(separators) = separators_of_path(before, rest) {
            let (name, length) = last_name(rest, separators, before.ends_with(QUOTES));
            kept += name;
            at += length;
        } else {
            kept.push(next);
            at += next.len_utf8();
        }
    }
    kept
}

fn ends_name(c: char) -> bool {
    c.is_whitespace() || QUOTES.contains(&c) || ",;:=|&<>()[]{}".contains(c)
}

/// The characters that separate the names of the absolute path with which `rest` starts, if it starts with one.
fn separators_of_path(before: &str, rest: &str) -> Option<&'static [char]> {
    let separators: &[char] = match rest.as_bytes() {
        [b'/', b'/', next, ..] if before.ends_with(':') && *next != b'/' => return None,
        [b'/', ..] if !rest.starts_with(REST_PREFIX) => &['/'],
        [drive, b':', b'\\', ..] | [drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => &['/', '\\'],
        [b'\\', b'\\', ..] => &['/', '\\'],
        _ => return None,
    };
    let is_closing_tag = before.ends_with('<') && rest[1..].trim_start_matches(char::is_alphanumeric).starts_with('>');
    if is_closing_tag {
        return None;
    }
    let starts_word = |before: &str| before.chars().next_back().is_none_or(|c| ends_name(c) || c == '@');
    // As in `-I/usr/include`.
    let option = before.strip_suffix(|c: char| c.is_ascii_alphabetic()).and_then(|before| before.strip_suffix('-'));
    let is_start = starts_word(before) || option.is_some_and(starts_word);
    (is_start && rest.trim_start_matches(separators).starts_with(|c| !ends_name(c))).then_some(separators)
}

/// The last name of the path with which `text` starts, and how many bytes the path takes up to the end of that name.
fn last_name<'a>(text: &'a str, separators: &[char], is_quoted: bool) -> (&'a str, usize) {
    let (mut name, mut start) = ("", 0);
    for part in text.split(separators) {
        let end = start + part.len();
        // A space or a comma usually ends a path, but a folder may have one in its name.
        let is_folder = || {
            let is_enclosed = is_quoted && !part.contains(QUOTES) && !part.ends_with(ends_name);
            let is_drive = start == 0;
            let is_there = || part.len() <= MAX_NAME_BYTES && Path::new(&text[..end]).is_dir();
            end < text.len() && (is_drive || is_enclosed || !part.replace("\\ ", "").contains(ends_name) || is_there())
        };
        if let Some(length) = part.find(ends_name).filter(|_| !is_folder()) {
            return (if length == 0 { name } else { &part[..length] }, start + length);
        }
        if !part.is_empty() {
            name = part;
        }
        start = end + 1;
    }
    (name, text.len())
}

#[cfg(test)]
mod tests {
    use super::without_folders;

    #[test]
    fn an_absolute_path_keeps_only_its_last_name() {
        for (text, cut) in [
            ("/home/ann/s.toml:3: cannot read /data/día.csv: gone", "s.toml:3: cannot read día.csv: gone"),
            ("exec:/usr/bin/python3 /home/ann/a.py data/x", "exec:python3 a.py data/x"),
            ("--set conf=/etc/hadoop/conf/,/etc/next//", "--set conf=conf,next"),
            (r#"["/a/b.csv","/a/c.csv"] (/a/d)"#, r#"["b.csv","c.csv"] (d)"#),
            ("PATH=/a/b:/c/d cc -I/e/f </g/h", "PATH=b:d cc -If <h"),
            (r"'/home/Ann Lee/my a.py' /home/Ann\ Lee/b.py", "'my a.py' b.py"),
            ("sh -c '/bin/python3 /home/ann/a.py'", "sh -c 'python3 a.py'"),
            (r"C:\Users\ann\a.csv, D:/b/c and \\host\share\d", "a.csv, c and d"),
            ("file:///home/ann/a.xml", "file:a.xml"),
        ] {
            assert_eq!(without_folders(text), cut);
        }
    }

    #[test]
    fn other_slashes_stay() {
        let text = "a / b, 10 +/- 5%, 0/2, MB/s, </b>, ../a/b ./c ~/d, https://host/e/f, /ws/v1/cluster/apps, /";
        assert_eq!(without_folders(text), text);
    }

    #[test]
    fn a_folder_that_exists_may_have_any_name() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("Ann's work (old), 2").join("a b");
        std::fs::create_dir_all(&folder).unwrap();
        let text = format!("{}:3: see x/y", folder.join("s.toml").display());
        assert_eq!(without_folders(&text), "s.toml:3: see x/y");
    }
}
