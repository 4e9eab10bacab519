// How values of the plan's types are held in Spark, and the Arrow in which they travel.
//
//   Plan's type                        In Spark
//   UTINYINT, USMALLINT, UINTEGER      SMALLINT, INT, BIGINT
//   UBIGINT, HUGEINT                   DECIMAL(20,0), DECIMAL(38,0)
//   TIMESTAMP, TIMESTAMP_S and _MS     TIMESTAMP_NTZ
//   TIMESTAMPTZ                        TIMESTAMP
//   TIME, TIMESTAMP_NS                 BIGINT: microseconds since midnight, nanoseconds since 1970
//   INTERVAL                           STRUCT<f0:INT,f1:INT,f2:BIGINT>: months, days, microseconds
//   UUID, JSON, ENUM, DuckDB's own     STRING, with the text that channels carry
//   LIST, ARRAY                        ARRAY
//   STRUCT                             STRUCT, whose members are called f0, f1 and so on
//   MAP                                ARRAY<STRUCT<f0,f1>>, which keeps its order and can be compared
//
// All others have their namesakes, so every type can pass through. An infinite date or timestamp is the same extreme
// number as in a batch. Every column, member and element is nullable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dalang/platform/batch.h"

namespace dalang::spark {

/// The Declined feature for a value that Spark cannot hold: a HUGEINT of 39 digits, or a TIMESTAMP_S or TIMESTAMP_MS
/// beyond the range of microseconds.
constexpr const char* kExtremeValues = "extreme values";

/// The type whose layout in a batch, and in Parquet, is the Arrow that Spark takes and gives for `type`.
Type held_type(const Type& type);
/// The columns c0, c1 and so on, with held types. Pass them to ArrowIpc::write_stream() and read_stream().
std::vector<Field> held_fields(const std::vector<Type>& types);

/// The held type in Spark's DDL.
std::string ddl_type(const Type& type);
/// `c0 BIGINT, c1 STRING`. For a relation without columns, pass the one Boolean of channel_fields().
std::string ddl_schema(const std::vector<Type>& types);

/// Whether to_spark() can throw for the type.
bool has_extreme_values(const Type& type);
/// A batch of `types` as one of their held types. A column whose layout stays is not copied. Throws Declined for
/// `platform` and kExtremeValues.
Batch to_spark(const Batch& batch, const std::vector<Type>& types, const std::string& platform);
/// The reverse. Throws DataError for a value that its type cannot have.
Batch from_spark(const Batch& batch, const std::vector<Type>& types);

/// The DDL of the type as Spark's own tables and other people's files have it: with the members' names, and with MAP.
/// Nothing if it is or holds TIME, TIMESTAMP_NS, INTERVAL, a type that only DuckDB has, or a struct without names.
std::optional<std::string> natural_ddl_type(const Type& type);
/// SQL that turns `operand`, of the natural type, into the held type, and back. The type must have a natural one.
std::string from_natural(const std::string& operand, const Type& type);
std::string to_natural(const std::string& operand, const Type& type);

/// Users' text in Spark's SQL, under session_settings(): a name in backticks, and a literal with backslash escapes.
std::string spark_name(std::string_view name);
std::string spark_text(std::string_view text);

}  // namespace dalang::spark
