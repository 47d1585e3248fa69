//! What to say about a word that is not among those known.

const MAX_LISTED: usize = 24;

/// From 0 to 1.
pub fn likeness(word: &str, candidate: &str) -> f64 {
    let (word, candidate) = (word.to_lowercase().chars().take(200).collect::<String>(), candidate.to_lowercase());
    let by_edits = strsim::normalized_damerau_levenshtein(&word, &candidate);
    let is_part = word.len().min(candidate.len()) >= 3 && (candidate.contains(&word) || word.contains(&candidate));
    if is_part { 0.6 + 0.4 * by_edits } else { by_edits }
}

pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let alike =
        known.into_iter().map(|candidate| (likeness(word, candidate), candidate)).filter(|(score, _)| *score >= 0.6);
    alike.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}

/// The end of a message: the nearest known word, or else a list of them.
pub fn advice<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    advice_or(word, known.iter().copied(), &format!("choose one of {}", list(&known)))
}

pub fn advice_or<'a>(word: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    nearest(word, known).map_or(otherwise.into(), |nearest| format!("did you mean `{nearest}`?"))
}

/// The end of a message, which is empty if there is nothing to suggest.
pub fn did_you_mean(word: Option<&str>) -> String {
    word.map(|word| format!("; did you mean `{word}`?")).unwrap_or_default()
}

pub fn list(words: &[impl AsRef<str>]) -> String {
    let shown: Vec<&str> = words.iter().take(MAX_LISTED).map(AsRef::as_ref).collect();
    shown.join(", ") + if words.len() > MAX_LISTED { ", ..." } else { "" }
}
