//! Parquet files, through the row reader of the `parquet` crate.

use std::fs::File;

use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::column::Column;
use super::grid::Grid;
use super::guard::contain_panic;
use super::message::{Parsed, quoted};
use super::notation::Notation;
use super::request::Request;
use crate::data::table::LeftOut;

pub fn read(file: File, request: Request) -> Parsed<Grid> {
    contain_panic("Parquet", || read_rows(file, request))
}

fn read_rows(file: File, request: Request) -> Parsed<Grid> {
    let reader = SerializedFileReader::new(file).map_err(unreadable)?;
    let metadata = reader.metadata().file_metadata();
    let (schema, rows) = (metadata.schema(), metadata.num_rows() as u64);
    let fields = schema.get_fields();
    let names: Vec<_> = fields.iter().map(|field| field.name().to_owned()).collect();

    let mut selection = request.select(&names)?;
    let target = selection.columns.last().map(|column| column.position);
    let unusable = |column: &Column| objection(&fields[column.position]);
    for column in selection.columns.extract_if(.., |column| unusable(column).is_some()) {
        let reason = unusable(&column).unwrap_or_default().to_owned();
        let name = quoted(&column.name);
        if matches!(request, Request::Prediction(_)) {
            return Err(format!("the model needs the column {name}, but it holds {reason}"));
        } else if Some(column.position) == target {
            return Err(format!("the target {name} holds {reason}; choose another with --target"));
        }
        selection.left_out.push(LeftOut { column: column.name, reason });
    }
    let wanted = selection.columns.iter().map(|column| fields[column.position].clone()).collect();
    let projection =
        Type::group_type_builder(schema.name()).with_fields(wanted).build().map_err(unreadable)?;

    let mut grid = Grid::new(selection, "row");
    grid.format = "Parquet".into();
    grid.reserve(rows)?;
    for (row, line) in reader.get_row_iter(Some(projection)).map_err(unreadable)?.zip(1..=rows) {
        let row = row.map_err(unreadable)?;
        let mut cells = row.get_column_iter().map(|(_, field)| field);
        grid.push_row(line, |column| read_cell(column, cells.next(), line))?;
    }
    let found = grid.lines.len() as u64;
    if found != rows {
        return Err(format!("this Parquet file claims {rows} rows, but holds {found}"));
    }
    Ok(grid)
}

/// What a column holds, if that is neither numbers nor text.
fn objection(field: &Type) -> Option<&'static str> {
    use ConvertedType::{DATE, TIME_MICROS, TIME_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_MILLIS};
    let info = field.get_basic_info();
    if field.is_group() || info.repetition() == Repetition::REPEATED {
        return Some("nested values");
    }
    match (field.get_physical_type(), info.converted_type(), info.logical_type_ref()) {
        (PhysicalType::INT96, ..)
        | (_, DATE | TIME_MILLIS | TIME_MICROS | TIMESTAMP_MILLIS | TIMESTAMP_MICROS, _)
        | (.., Some(LogicalType::Time { .. } | LogicalType::Timestamp { .. })) => Some("dates"),
        (_, ConvertedType::DECIMAL, _) | (.., Some(LogicalType::Float16)) => None,
        (PhysicalType::FIXED_LEN_BYTE_ARRAY, ..)
        | (PhysicalType::BYTE_ARRAY, ConvertedType::NONE | ConvertedType::BSON, _) => Some("bytes"),
        _ => None,
    }
}

fn read_cell(column: &mut Column, field: Option<&Field>, line: u64) -> Parsed<f64> {
    let mut text = |text: &str| column.read_text(text.trim(), Notation::PLAIN, line);
    let value = match field.unwrap_or(&Field::Null) {
        Field::Null => f64::NAN,
        Field::Str(value) => return text(value),
        // As pandas writes them to CSV, so that one model serves both formats.
        Field::Bool(value) => return text(if *value { "True" } else { "False" }),
        Field::Double(value) => *value,
        Field::Float(value) => (*value).into(),
        Field::Float16(value) => (*value).into(),
        Field::Int(value) => (*value).into(),
        Field::Long(value) => *value as f64,
        // Decimals and the rarer integers print as plain numbers.
        other => return text(&other.to_string()),
    };
    column.read_number(value, line)
}

fn unreadable(error: ParquetError) -> String {
    format!("cannot be read as Parquet: {}", quoted(&error.to_string()))
}
