// Headers that declare their columns' types, as `id:int,name:string`. Calcite and Wayang read such files.
#pragma once

#include "dalang/plan/type.h"
#include "options.h"

namespace dalang::duck {

struct TypedColumn {
  std::string name;
  std::string declared;  ///< The type as the header spells it, in lower case. Empty if it gives none that is known.
  Type type = TypeId::Text;
};

struct TypedHeader {
  std::vector<TypedColumn> columns;
  char delimiter = ',';
};

/// The fields of a header. Quotes may start anywhere in one, and the comma of `decimal(10,2)` needs none.
std::vector<std::string> header_fields(std::string_view line, char delimiter);

/// Nothing unless the line declares types. Throws SourceError if it does, and is wrong.
std::optional<TypedHeader> typed_header(std::string_view line, const CsvOptions& options);

/// The delimiter that fits most of these rows, or nothing if none fits any. It need not be the header's.
/// `rows` is part of a PaddedText. Throws SourceError if two fit alike.
std::optional<char> row_delimiter(std::string_view rows, const TypedHeader& header);

}  // namespace dalang::duck
