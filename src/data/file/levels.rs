//! The distinct values of a text column.

use std::collections::HashMap;

use super::message::Parsed;
use super::notation::looks_numeric;
use super::store::MAX_FEATURES;

/// The most levels that are one-hot encoded without being asked for.
const MAX_INFERRED_LEVELS: usize = 100;
const NO_BREAK_SPACE: char = '\u{a0}';

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Inferred,
    /// From `--categorical`.
    Requested,
    /// From a saved model, so no level is added.
    Saved,
}

pub struct Levels {
    /// Indexed by code.
    pub texts: Vec<String>,
    first_lines: Vec<u64>,
    codes: HashMap<String, usize>,
    cells: usize,
    origin: Origin,
}

impl Levels {
    pub fn inferred() -> Self {
        Self::new(Origin::Inferred, Vec::new())
    }

    pub fn requested() -> Self {
        Self::new(Origin::Requested, Vec::new())
    }

    pub fn saved(texts: Vec<String>) -> Self {
        Self::new(Origin::Saved, texts)
    }

    fn new(origin: Origin, texts: Vec<String>) -> Self {
        let codes = texts.iter().cloned().zip(0..).collect();
        Self { texts, first_lines: Vec::new(), codes, cells: 0, origin }
    }

    /// The code of the level `text`, or NaN if it cannot have one.
    pub fn code(&mut self, text: &str, line: u64) -> Parsed<f64> {
        // pandas writes 3 as 3.0 once a column has a gap.
        let text = text.strip_suffix(".0").filter(|n| n.parse::<i64>().is_ok()).unwrap_or(text);
        if text.contains(NO_BREAK_SPACE) {
            return self.code(&text.replace(NO_BREAK_SPACE, " "), line);
        }
        self.cells += 1;
        if let Some(&code) = self.codes.get(text) {
            return Ok(code as f64);
        }
        let code = self.texts.len();
        match self.origin {
            Origin::Saved => return Ok(f64::NAN),
            Origin::Inferred if code > MAX_INFERRED_LEVELS => return Ok(f64::NAN),
            Origin::Requested if code == MAX_FEATURES => {
                return Err(format!("--categorical allows at most {MAX_FEATURES} levels"));
            }
            _ => {}
        }
        self.codes.insert(text.into(), code);
        self.texts.push(text.into());
        self.first_lines.push(line);
        Ok(code as f64)
    }

    pub fn code_of(&self, text: &str) -> Option<usize> {
        self.codes.get(text).copied()
    }

    /// The first word and its line, if the column passed for text but most levels are numbers.
    pub fn stray_word(&self) -> Option<(&str, u64)> {
        let numbers = self.texts.iter().filter(|text| looks_numeric(text)).count();
        if self.origin != Origin::Inferred || 2 * numbers <= self.texts.len() {
            return None;
        }
        let code = self.texts.iter().position(|text| !looks_numeric(text))?;
        Some((&self.texts[code], self.first_lines[code]))
    }

    /// Why one indicator for each level would not make useful features.
    pub fn objection(&self) -> Option<String> {
        if self.origin != Origin::Inferred {
            None
        } else if self.texts.iter().all(|text| is_date(text)) {
            Some("dates".into())
        } else if self.texts.len() > MAX_INFERRED_LEVELS {
            Some(format!("text with over {MAX_INFERRED_LEVELS} different values"))
        } else if self.texts.len() > 2 && 2 * self.texts.len() > self.cells {
            Some("text that differs in most rows".into())
        } else {
            None
        }
    }
}

/// Three numbers as in `2024-01-31`, `31.01.2024` or `1/31/24`, with or without a time.
fn is_date(text: &str) -> bool {
    let day = text.split([' ', 'T']).next().unwrap_or(text);
    let parts = || day.split(['-', '/', '.']);
    day.len() >= 6 && parts().count() == 3 && parts().all(|part| part.parse::<u16>().is_ok())
}
