//! Fits labels without knowing the viewer's font.

/// In pixels of a 640-pixel chart: about 10 on a phone.
pub const FONT_SIZE: f64 = 17.0;
pub const LINE_HEIGHT: f64 = 24.0;

/// An estimate for DejaVu Sans, the widest of the usual sans-serif fonts.
pub fn width(text: &str) -> f64 {
    let ems = |c| match c {
        ' ' | 'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '\'' => 0.31,
        'f' | 'r' | 't' | '(' | ')' | '-' | '/' | '¹' | '²' | '³' | '⁰'..='₉' => 0.42,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' | '\u{2e80}'.. => 1.0,
        'A'..='Z' | '=' | '+' | '−' | '×' | '<' | '>' | '&' => 0.78,
        _ => 0.63,
    };
    FONT_SIZE * text.chars().map(ems).sum::<f64>()
}

/// Makes a user's label printable and at most `room` wide. The cut is in the middle, because
/// related labels often differ only at the end.
pub fn fit(label: &str, room: f64) -> String {
    // XML forbids these even when escaped.
    let label = label.replace(|c: char| c.is_control() || c == '\u{fffe}' || c == '\u{ffff}', " ");
    if width(&label) <= room {
        return label;
    }
    let chars: Vec<char> = label.chars().collect();
    let ends =
        |n: usize| chars[..n].iter().chain(&['…']).chain(&chars[chars.len() - n..]).collect();
    let fitting = (0..chars.len() / 2).map(ends).take_while(|text: &String| width(text) <= room);
    fitting.last().unwrap_or_default()
}
