//! Chooses the columns to parse, once a file's column names are known.

use std::collections::{HashMap, HashSet};

use super::column::{Column, Content};
use super::levels::Levels;
use super::message::{Parsed, listed, quoted};
use super::options::ReadOptions;
use crate::data::table::{Feature, LeftOut};

#[derive(Clone, Copy)]
pub enum Request<'a> {
    Training(&'a ReadOptions),
    Prediction(&'a [Feature]),
}

#[derive(Default)]
pub struct Selection {
    /// Features first, then the target if it is a column.
    pub columns: Vec<Column>,
    pub left_out: Vec<LeftOut>,
}

impl Request<'_> {
    pub fn has_target_file(self) -> bool {
        matches!(self, Self::Training(options) if options.target_file.is_some())
    }

    pub fn select(self, headings: &[String]) -> Parsed<Selection> {
        let names = Names::new(headings)?;
        match self {
            Self::Training(options) => for_training(&names, headings, options),
            Self::Prediction(features) => for_prediction(&names, features),
        }
    }
}

pub fn positional_names(count: usize) -> Vec<String> {
    (0..count).map(positional_name).collect()
}

fn positional_name(position: usize) -> String {
    format!("column{}", position + 1)
}

fn for_training(names: &Names, headings: &[String], options: &ReadOptions) -> Parsed<Selection> {
    let find_all = |flag, columns: &[String]| -> Parsed<HashSet<usize>> {
        columns.iter().map(|column| names.find(flag, column)).collect()
    };
    let ignored = find_all("--ignore", &options.ignore)?;
    let categorical = find_all("--categorical", &options.categorical)?;
    let is_index = |at: usize| is_row_index(&headings[at], at) && !categorical.contains(&at);
    let target = match (&options.target, &options.target_file) {
        (Some(column), _) => Some(names.find("--target", column)?),
        (None, Some(_)) => None,
        (None, None) => (0..headings.len()).rfind(|&at| !ignored.contains(&at) && !is_index(at)),
    };
    if let Some(at) = target.filter(|at| ignored.contains(at)) {
        return Err(format!("{} is given to both --target and --ignore", quoted(&names.all[at])));
    }

    let mut selection = Selection::default();
    for position in (0..headings.len()).filter(|&at| Some(at) != target).chain(target) {
        let name = names.all[position].clone();
        if ignored.contains(&position) {
            selection.left_out.push(LeftOut { column: name, reason: "--ignore".into() });
        } else if is_index(position) && Some(position) != target {
            selection.left_out.push(LeftOut { column: name, reason: "a row index".into() });
        } else if categorical.contains(&position) {
            let content = Content::Text(Levels::requested());
            selection.columns.push(Column { position, name, content });
        } else {
            selection.columns.push(Column { position, name, content: Content::Empty });
        }
    }
    Ok(selection)
}

/// The headings under which pandas and R save their row labels.
fn is_row_index(heading: &str, position: usize) -> bool {
    (position == 0 && heading.is_empty())
        || heading == "Unnamed: 0"
        || heading.starts_with("__index_level_")
}

fn for_prediction(names: &Names, features: &[Feature]) -> Parsed<Selection> {
    let columns = features.chunk_by(|a, b| a.column == b.column).map(|features| {
        let name = features[0].column.clone();
        let position = names.position(&name).ok_or_else(|| {
            let (name, found) = (quoted(&name), listed(&names.all));
            format!("the model needs a column {name}, but the columns are {found}")
        })?;
        let levels: Option<_> = features.iter().map(|feature| feature.level.clone()).collect();
        let content = levels.map(Levels::saved).map_or(Content::Numbers, Content::Text);
        Ok(Column { position, name, content })
    });
    Ok(Selection { columns: columns.collect::<Parsed<_>>()?, left_out: Vec::new() })
}

/// A different name for each column.
struct Names {
    all: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Names {
    fn new(headings: &[String]) -> Parsed<Self> {
        let mut names = Self { all: Vec::new(), positions: HashMap::new() };
        for (at, heading) in headings.iter().enumerate() {
            let name = if heading.is_empty() { positional_name(at) } else { heading.clone() };
            if let Some(earlier) = names.positions.insert(name.clone(), at) {
                return Err(format!(
                    "columns {} and {} are both called {}; rename one, or pass --skip-lines or \
                     --header false if that row does not hold the names",
                    earlier + 1,
                    at + 1,
                    quoted(&name),
                ));
            }
            names.all.push(name);
        }
        Ok(names)
    }

    /// The column called `name`, or else the only one that differs from it just in case.
    fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied().or_else(|| {
            let name = name.trim().to_lowercase();
            let mut alike = (0..self.all.len()).filter(|&at| self.all[at].to_lowercase() == name);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// The column that `flag` gives by name, or else by position.
    fn find(&self, flag: &str, column: &str) -> Parsed<usize> {
        let count = self.all.len();
        let by_position = || column.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < count);
        self.position(column).or_else(by_position).ok_or_else(|| {
            let (column, names) = (quoted(column), listed(&self.all));
            format!("{flag} {column} is not a position from 1 to {count}, nor one of {names}")
        })
    }
}
