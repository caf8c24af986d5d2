//! A result's data files. Rows become CSV, with the JSON's keys as columns.

use serde::Serialize;
use serde_json::Value;

use crate::files::inert;

/// Each file's name and text.
#[derive(Default)]
pub(super) struct Files(pub Vec<(&'static str, String)>);

impl Files {
    /// Adds a CSV file, unless there are no rows.
    pub fn csv(
        mut self,
        name: &'static str,
        rows: impl IntoIterator<Item = impl Serialize>,
    ) -> Self {
        self.0.extend(csv(rows).map(|text| (name, text)));
        self
    }

    pub fn json(mut self, name: &'static str, value: &impl Serialize) -> Self {
        let text = serde_json::to_string_pretty(value).expect("a result serialises");
        self.0.push((name, text + "\n"));
        self
    }
}

/// A row with the keys that say which part of a result it belongs to.
#[derive(Serialize)]
pub(super) struct Keyed<K, R> {
    #[serde(flatten)]
    pub keys: K,
    #[serde(flatten)]
    pub row: R,
}

/// An interval becomes two columns, and other lists are left to tables of their own.
fn cells(row: Value) -> Vec<(String, String)> {
    let text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => inert(text),
        other => other.to_string(),
    };
    let cells = |(key, value): (&String, &Value)| match key.strip_suffix("_ci") {
        Some(name) => vec![
            (format!("{name}_low"), text(&value[0])),
            (format!("{name}_high"), text(&value[1])),
        ],
        None if value.is_array() => Vec::new(),
        None => vec![(key.clone(), text(value))],
    };
    row.as_object().into_iter().flatten().flat_map(cells).collect()
}

/// `None` if there are no rows.
fn csv(rows: impl IntoIterator<Item = impl Serialize>) -> Option<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (place, row) in rows.into_iter().enumerate() {
        let (keys, texts): (Vec<_>, Vec<_>) =
            cells(serde_json::to_value(row).expect("a row serialises")).into_iter().unzip();
        for record in (place == 0).then_some(keys).into_iter().chain([texts]) {
            writer.write_record(record).expect("rows of one type have the same keys");
        }
    }
    String::from_utf8(writer.into_inner().ok()?).ok().filter(|text| !text.is_empty())
}
