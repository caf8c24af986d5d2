use std::sync::Arc;

use ::parquet::data_type::{ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use ::parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use ::parquet::schema::parser::parse_message_type;

use super::*;

pub fn npy(dtype: &str, fortran: bool, shape: &str, data: impl Iterator<Item = u8>) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}}}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), &data.collect::<Vec<_>>()].concat()
}

pub fn npy_f64(fortran: bool, shape: &str, values: &[f64]) -> Vec<u8> {
    npy("<f8", fortran, shape, values.iter().flat_map(|value| value.to_le_bytes()))
}

/// Four rows, of which the third lacks its `x`.
pub fn parquet() -> Vec<u8> {
    fn write<T: DataType>(group: &mut SerializedRowGroupWriter<&mut Vec<u8>>, values: &[T::T]) {
        let present = [1, 1, i16::from(values.len() == 4), 1];
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, Some(&present), None).unwrap();
        column.close().unwrap();
    }
    let schema = "message m { optional double x; optional binary kind (UTF8); \
                  optional int64 at (TIMESTAMP(NANOS,true)); optional int32 y (DECIMAL(5,2)); \
                  optional int64 __index_level_0__; }";
    let (schema, mut bytes) = (Arc::new(parse_message_type(schema).unwrap()), Vec::new());
    let mut writer = SerializedFileWriter::new(&mut bytes, schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    write::<DoubleType>(&mut group, &[0.5, 1.5, 3.5]);
    write::<ByteArrayType>(&mut group, &["b", "a", "a", "b"].map(Into::into));
    write::<Int64Type>(&mut group, &[1, 2, 3, 4]);
    write::<Int32Type>(&mut group, &[125, -5, 300, 400]);
    write::<Int64Type>(&mut group, &[0, 1, 2, 3]);
    group.close().unwrap();
    writer.close().unwrap();
    bytes
}

#[test]
fn single_precision_stays_single_and_nan_rows_are_dropped() {
    let cells = [0.1, 2.0, 3.0, f32::NAN, 5.0, 6.0, 7.0, 8.0, 9.0];
    let data = cells.into_iter().flat_map(f32::to_be_bytes);
    let table = table(npy(">f4", false, "(3, 3)", data), "--target 2");
    assert_eq!(table.values, Values::F32(vec![0.1, 3.0, 7.0, 9.0]));
    assert_eq!((table.targets, table.lines, table.rows_dropped), (vec![2.0, 8.0], vec![1, 3], 1));
}

#[test]
fn targets_may_come_from_a_second_file() {
    let targets = file(npy("|i1", false, "(2,)", [1, 255].into_iter()));
    let options = ReadOptions { target_file: Some(targets.path().into()), ..options("") };
    let table = read(file(npy_f64(true, "(2, 2)", &[1., 2., 3., 4.])).path(), &options).unwrap();
    assert_eq!(doubles(&table.values), [1.0, 3.0, 2.0, 4.0]);
    assert_eq!(table.targets, [1.0, -1.0]);
    let error = read(file(npy_f64(false, "(3,)", &[1., 2., 3.])).path(), &options).unwrap_err();
    assert!(error.to_string().contains("needs shape [3], not [2]"), "{error}");
}

#[test]
fn an_npy_header_is_checked_before_memory_is_allocated() {
    assert_refused(npy_f64(false, "(100000000, 40)", &[1.0]), "", &["claims 32000000000 bytes"]);
    assert_refused(npy_f64(false, "(1000000000, 40)", &[]), "", &["limit of 4294967296 cells"]);
    assert_refused(npy_f64(false, "(1, 99999)", &[]), "", &["limit of 16383"]);
    assert_refused(npy_f64(false, "(1, 1, 1)", &[1.0]), "", &["shape [1, 1, 1]"]);
    assert_refused(npy("<c8", false, "(1, 2)", [0; 16].into_iter()), "", &["dtype '<c8'"]);
    assert_refused(b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "", &["header claims"]);
}

#[test]
fn an_infinite_value_in_an_array_is_located() {
    let bytes = npy_f64(true, "(2, 2)", &[1.0, f64::INFINITY, 3.0, 4.0]);
    assert_refused(bytes, "", &["row 2, column 1", "infinite"]);
}

#[test]
fn parquet_follows_the_rules_of_text_files() {
    let table = table(parquet(), "");
    assert_eq!(names(&table), ["x", "kind=a", "kind=b"]);
    assert_eq!(doubles(&table.values), [0.5, 0., 1., 1.5, 1., 0., 3.5, 0., 1.]);
    assert_eq!(left_out(&table), [("__index_level_0__", "a row index"), ("at", "dates")]);
    assert_eq!(inputs(parquet(), &table).unwrap().lines, [1, 2, 3, 4]);
    assert_eq!((table.targets, table.rows_dropped), (vec![1.25, -0.05, 4.0], 1));
    assert_eq!(super::table(parquet(), "--target x").targets, [0.5, 1.5, 3.5]);
    assert_refused(parquet(), "--target at", &["\"at\" holds dates", "--target"]);
}
