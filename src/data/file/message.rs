//! How readers say what is wrong with a file.

/// A value, or why the file cannot give it. The file's name is added once, by `read`.
pub type Parsed<T> = std::result::Result<T, String>;

/// Text from a file as a message shows it: quoted, short and free of control characters.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few of `texts`, for a message.
pub fn listed(texts: &[String]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = texts.iter().take(SHOWN).map(|text| quoted(text)).collect();
    shown.join(", ") + if texts.len() > SHOWN { ", …" } else { "" }
}
