use std::sync::Arc;

use ::parquet::data_type::{ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use ::parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use ::parquet::schema::parser::parse_message_type;

use super::*;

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
