//! Hadoop's placement-spec strings, such as `db(3),NOTIN,NODE,db:web(4),IN,RACK,db`.

use super::{MAX_NESTING_DEPTH, check_bounds, namespace, scope, tag};
use crate::model::constraints::{Cardinality, Namespace, Rule, Tag};

/// A number of containers with a tag, and their constraint.
#[derive(Debug)]
pub struct SpecItem {
    pub tag: Tag,
    pub count: u32,
    pub rule: Option<Rule>,
}

pub fn items(text: &str) -> Result<Vec<SpecItem>, String> {
    let mut parser = Parser { text, at: 0 };
    let items = parser.list(Parser::item)?;
    parser.end().map(|()| items)
}

/// What follows the tag and the count in an item.
pub fn rule(text: &str) -> Result<Rule, String> {
    let mut parser = Parser { text, at: 0 };
    let rule = parser.rule(0)?;
    parser.end().map(|()| rule)
}

struct Parser<'a> {
    text: &'a str,
    /// In bytes.
    at: usize,
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn complain(&self, at: usize, complaint: impl std::fmt::Display) -> String {
        format!("at character {}: {complaint}", self.text[..at].chars().count() + 1)
    }

    fn read<T>(&self, word: Word, convert: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
        convert(word.text).map_err(|complaint| self.complain(word.at, complaint))
    }

    fn skip_blanks(&mut self) {
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
    }

    fn takes(&mut self, sign: char) -> bool {
        self.skip_blanks();
        let is_next = self.text[self.at..].starts_with(sign);
        self.at += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, sign: char, example: &str) -> Result<(), String> {
        let is_next = self.takes(sign);
        if is_next { Ok(()) } else { Err(self.complain(self.at, format!("expected `{sign}`, as in {example}"))) }
    }

    /// One or more, with colons between them.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut all = vec![read(self)?];
        while self.takes(':') {
            all.push(read(self)?);
        }
        Ok(all)
    }

    fn end(&mut self) -> Result<(), String> {
        self.skip_blanks();
        if self.at == self.text.len() { Ok(()) } else { Err(self.complain(self.at, "expected the end")) }
    }

    fn word(&mut self) -> Word<'a> {
        self.skip_blanks();
        let (at, rest) = (self.at, &self.text[self.at..]);
        self.at += rest.find([',', ':', '(', ')']).unwrap_or(rest.len());
        Word { text: self.text[at..self.at].trim_end(), at }
    }

    fn item(&mut self) -> Result<SpecItem, String> {
        let word = self.word();
        // Older releases wrote `db=3`.
        let (name, count) = match word.text.split_once('=').filter(|(_, count)| number(count.trim()).is_ok()) {
            Some((name, count)) => (name.trim_end(), Word { text: count.trim(), at: word.at + name.len() + 1 }),
            None => {
                self.read(word, refuse_attribute)?;
                self.expect('(', "db(3)")?;
                let count = self.word();
                self.expect(')', "db(3)").map(|()| (word.text, count))?
            }
        };
        let some =
            |text: &str| number(text).ok().filter(|&count| count > 0).ok_or("expected a count of at least 1".into());
        let (tag, count) = (self.read(Word { text: name, ..word }, tag)?, self.read(count, some)?);
        Ok(SpecItem { tag, count, rule: self.takes(',').then(|| self.rule(0)).transpose()? })
    }

    fn rule(&mut self, depth: usize) -> Result<Rule, String> {
        let word = self.word();
        self.read(word, refuse_attribute)?;
        match word.text.to_ascii_lowercase().as_str() {
            "in" => self.cardinalities(Some((1, None))),
            "notin" => self.cardinalities(Some((0, Some(0)))),
            "cardinality" => self.cardinalities(None),
            "and" | "or" if depth == MAX_NESTING_DEPTH => {
                Err(self.complain(word.at, format!("AND and OR may nest at most {MAX_NESTING_DEPTH} deep")))
            }
            operator @ ("and" | "or") => {
                self.expect('(', "AND(IN,RACK,db:NOTIN,NODE,web)")?;
                let rules = self.list(|parser| parser.rule(depth + 1))?;
                self.expect(')', "AND(IN,RACK,db:NOTIN,NODE,web)")?;
                Ok(if operator == "and" { Rule::And(rules) } else { Rule::Or(rules) })
            }
            _ if self.takes('(') => Err(self.complain(word.at, "a tag and a count belong in `placement_spec`")),
            _ => Err(self.complain(word.at, "expected IN, NOTIN, CARDINALITY, AND or OR")),
        }
    }

    /// A scope and its tags, each of which has to be within the bounds. Without `bounds`, they follow the tags.
    fn cardinalities(&mut self, bounds: Option<(u32, Option<u32>)>) -> Result<Rule, String> {
        let example = if bounds.is_some() { "NOTIN,NODE,db" } else { "CARDINALITY,RACK,db,0,4" };
        self.expect(',', example)?;
        let word = self.word();
        let (scope, mut words) = (self.read(word, scope)?, Vec::new());
        while self.takes(',') {
            words.push(self.word());
        }
        let (targets, (min, max)) = match (bounds, &words[..]) {
            (Some(bounds), [_, ..]) => (&words[..], bounds),
            (None, [targets @ .., min, max]) if !targets.is_empty() => {
                let bounds = (self.read(*min, number)?, Some(self.read(*max, number)?));
                self.read(*min, |_| check_bounds(bounds.0, bounds.1))?;
                (targets, bounds)
            }
            _ => return Err(self.complain(self.at, format!("it ends too soon; write it as {example}"))),
        };
        let target = |text: &str| {
            let (namespace, tag) = match text.rsplit_once('/') {
                Some((prefix, name)) => (namespace(prefix)?, tag(name)?),
                None => (Namespace::Own, tag(text)?),
            };
            Ok(Rule::Count(Cardinality { tag, scope, namespace, min, max, counts_as_hadoop: true }))
        };
        let mut rules = targets.iter().map(|&word| self.read(word, target)).collect::<Result<Vec<Rule>, String>>()?;
        Ok(if rules.len() == 1 { rules.remove(0) } else { Rule::And(rules) })
    }
}

fn number(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| "expected a whole number".into())
}

fn refuse_attribute(text: &str) -> Result<(), String> {
    if text.contains('=') { Err("node attributes are not modelled; use a node `label`".into()) } else { Ok(()) }
}
