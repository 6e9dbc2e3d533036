//! Values on their way to and from Postgres. Types must match exactly, and any other type traps.

use tokio_postgres::{
    Row,
    types::{FromSql, IsNull, ToSql, Type, private::BytesMut, to_sql_checked},
};
use wasmtime::{Result, bail};

use crate::instance::spin::postgres::postgres::{
    Column, DbDataType, DbValue, ParameterValue, RowSet,
};

pub fn parameters(values: &[ParameterValue]) -> Result<Vec<&(dyn ToSql + Sync)>> {
    values.iter().map(parameter).collect()
}

fn parameter(value: &ParameterValue) -> Result<&(dyn ToSql + Sync)> {
    Ok(match value {
        ParameterValue::Boolean(value) => value,
        ParameterValue::Int16(value) => value,
        ParameterValue::Int32(value) => value,
        ParameterValue::Int64(value) => value,
        ParameterValue::Floating64(value) => value,
        ParameterValue::Str(value) => value,
        ParameterValue::Binary(value) => value,
        ParameterValue::ArrayInt32(value) => value,
        ParameterValue::ArrayInt64(value) => value,
        ParameterValue::ArrayStr(value) => value,
        ParameterValue::DbNull => &Null,
        other => bail!("the stand-in has no parameters such as {other:?}"),
    })
}

pub fn row_set(rows: &[Row]) -> Result<RowSet> {
    // The component reads columns by position, so their types go by name only.
    let describe = |column: &tokio_postgres::Column| Column {
        name: column.name().into(),
        data_type: DbDataType::Other(column.type_().name().into()),
    };
    let cells = |row: &Row| (0..row.len()).map(|index| cell(row, index)).collect();
    Ok(RowSet {
        columns: rows[0].columns().iter().map(describe).collect(),
        rows: rows.iter().map(cells).collect::<Result<_>>()?,
    })
}

fn cell(row: &Row, index: usize) -> Result<DbValue> {
    fn read<'a, T: FromSql<'a>>(
        row: &'a Row,
        index: usize,
        wrap: fn(T) -> DbValue,
    ) -> Result<DbValue> {
        Ok(row
            .try_get::<_, Option<T>>(index)?
            .map_or(DbValue::DbNull, wrap))
    }

    match *row.columns()[index].type_() {
        Type::BOOL => read(row, index, DbValue::Boolean),
        Type::INT2 => read(row, index, DbValue::Int16),
        Type::INT4 => read(row, index, DbValue::Int32),
        Type::INT8 => read(row, index, DbValue::Int64),
        Type::FLOAT8 => read(row, index, DbValue::Floating64),
        Type::TEXT => read(row, index, DbValue::Str),
        Type::BYTEA => read(row, index, DbValue::Binary),
        Type::INT4_ARRAY => read(row, index, DbValue::ArrayInt32),
        Type::INT8_ARRAY => read(row, index, DbValue::ArrayInt64),
        Type::TEXT_ARRAY => read(row, index, DbValue::ArrayStr),
        Type::VOID => Ok(DbValue::Unsupported(Vec::new())),
        ref other => bail!("the stand-in has no result columns of type {other}: cast to text"),
    }
}

/// Unlike `None`, this fits a parameter of any type.
#[derive(Debug)]
struct Null;

impl ToSql for Null {
    fn to_sql(
        &self,
        _: &Type,
        _: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        Ok(IsNull::Yes)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
