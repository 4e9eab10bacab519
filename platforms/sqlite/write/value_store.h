// Values as applications store them: decimals as numbers and dates as text. It is the reverse of stored.h. Rows from
// elsewhere and those of a query in the file both convert here, so the same values fit.
#pragma once

#include "../declared_type.h"
#include "../functions/functions.h"
#include "dalang/platform/table_write.h"

namespace dalang::sqlite {

/// How the table declares one of CheckedWrite::columns.
struct DeclaredColumn {
  std::string declaration;
  Affinity affinity = Affinity::None;
  std::optional<size_t> length;
  bool takes_anything = false;  ///< As in Storage.
};

/// The conversions of one write. While it lives, the connection's helpers call it.
class ValueStore {
 public:
  /// `declared` and `given` are by column of the write. `given` are the types in whose forms the values come.
  ValueStore(HelperState& helpers, const CheckedWrite& write, std::vector<DeclaredColumn> declared,
             std::vector<Type> given);
  ValueStore(const ValueStore&) = delete;
  ValueStore& operator=(const ValueStore&) = delete;
  ~ValueStore() { helpers_.store = nullptr; }

  /// SQL for what is stored for a given value. It fails if that would not read back the same.
  std::string stored(size_t column, const std::string& given) const;
  /// SQL for what would be stored for the value that a stored one is read as. A date has many spellings.
  static std::string respelled(size_t column, const std::string& stored);
  /// SQL that fails on NULL, for which SQLite would make up a number in an INTEGER PRIMARY KEY.
  static std::string not_null(size_t column, const std::string& stored);

  /// The helpers behind those.
  void store(size_t column, const Invocation& call) const;
  void respell(size_t column, const Invocation& call) const;
  [[noreturn]] void reject(size_t column, const Value& value, const Type& type) const;

 private:
  /// An integer, a double, or the bytes of a text or a blob.
  std::optional<Value> encode(size_t column, const Value& value) const;
  void give(size_t column, const Value& encoded, const Invocation& call) const;

  HelperState& helpers_;
  const CheckedWrite& write_;
  std::vector<DeclaredColumn> declared_;
  std::vector<Type> given_;
};

}  // namespace dalang::sqlite
