// Rows in the server's binary format, into batches.
#pragma once

#include <span>

#include "connection.h"
#include "dalang/platform/columns.h"
#include "unfit.h"

namespace dalang::postgres {

struct ResultColumn {
  Type type;
  std::string label;                 ///< What messages call it, if it is computed.
  std::vector<std::string> origins;  ///< The stored columns that a bad value of it may be from.
  bool is_stored = false;            ///< It has their values as they are.
  bool padded = false;               ///< It arrives as char(n).
};

/// Trusts no length in its input. Throws DataError for a value that its column's type does not have.
class Decoder {
 public:
  Decoder(const std::vector<ResultColumn>& columns, const Source& source, BatchSink& sink);

  /// Runs `query` as a binary COPY.
  void copy(Connection& connection, const std::string& query, const Patience& patience);
  void add_rows(const Result& rows);
  void flush() { builder_.flush(); }

 private:
  /// A column or its elements, with all that the loop over values needs at hand.
  struct Target {
    TypeId id;
    int scale = 0;
    UInt128 limit = 0;  ///< The greatest unscaled magnitude.
    bool padded = false;
    const ResultColumn* column;
    std::vector<Target> element;
  };

  static Target target_for(const Type& type, const ResultColumn& column);
  void add_copy_message(std::string_view message);
  void add_value(const Target& target, std::string_view bytes, ColumnBuilder& out) const;
  void add_uncommon_value(const Target& target, std::string_view bytes, ColumnBuilder& out) const;
  void add_list(const Target& target, std::string_view bytes, ColumnBuilder& out) const;
  void add_dimension(const Target& target, std::span<const uint32_t> sizes, std::string_view& bytes,
                     ColumnBuilder& out) const;
  Int128 numeric(const Target& target, std::string_view bytes) const;

  template <class T>
  T take(std::string_view& bytes) const;
  /// Takes a length, and that many bytes. Nothing for NULL.
  std::optional<std::string_view> take_value(std::string_view& bytes) const;
  template <class T>
  T whole(std::string_view bytes) const;
  template <class T>
  T since_1970(const Target& target, std::string_view bytes, T epoch) const;

  [[noreturn]] void malformed() const;
  [[noreturn]] void unfit(const Target& target, Unfit fault) const;

  const Source& source_;
  std::vector<Target> targets_;
  BatchBuilder builder_;
  bool expects_header_ = false;
};

}  // namespace dalang::postgres
