// The server's types of columns: what they are read as, and through which SQL.
#pragma once

#include "dalang/plan/table.h"
#include "values.h"

namespace dalang::mysql {

/// A column as information_schema describes it.
struct ServerColumn {
  enum class Kind : uint8_t {
    Integer,
    Bit,
    Year,
    Decimal,
    Real,
    Text,
    Label,    ///< ENUM and SET.
    Spelled,  ///< Read as the text that the server gives it: JSON, UUID, INET6, and all that is retyped to text.
    Bytes,
    Opaque,  ///< Geometries and vectors, which are read as their bytes.
    Date,    ///< DATETIME and TIMESTAMP too.
    Time,
  };

  std::string name;
  std::string data_type;    ///< `varchar`
  std::string declaration;  ///< `varchar(20)`
  std::string charset;
  std::string collation;
  int64_t characters = 0;
  int64_t bytes = 0;
  int precision = 0;          ///< Digits, bits, or the digits of a second's fraction.
  std::optional<int> scale;   ///< For a float, only if it is declared.
  bool is_automatic = false;  ///< AUTO_INCREMENT

  Kind kind = Kind::Opaque;
  Type type;  ///< What it is read as.
  bool is_indexed = false;
  bool zero_is_null = false;

  bool is_unsigned() const { return declaration.find("unsigned") != std::string::npos; }
};

/// Sets `kind` and `type` from the rest.
void classify(ServerColumn& column);
/// Has it read as another type. False if it cannot be.
bool retype(ServerColumn& column, const Type& type);

/// The stored value in its type's form. `bare` is the column's name in SQL.
std::string plain_value(const ServerColumn& column, const std::string& bare);
/// The same, but the statement fails on a stored value that the type lacks, such as a zero date.
std::string checked_value(const ServerColumn& column, const std::string& bare);
bool may_misfit(const ServerColumn& column);

/// For text: `value` as a string of the column's collation, with which an index finds at least the equal rows.
/// Nothing if the column's comparisons are more than those of strings.
Sql in_collation_of(const ServerColumn& column, const std::string& value);

}  // namespace dalang::mysql
