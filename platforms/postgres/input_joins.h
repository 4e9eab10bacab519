// Joins with an input that travels as arrays. The server has no statistics on such rows and reads them in one process,
// so the joins are turned into filters on the table, which it estimates well and runs in parallel.
#pragma once

#include "dialect.h"
#include "held_rows.h"
#include "table.h"

namespace dalang::postgres {

/// An inner join with such an input on either side, or a semi join with one on its right.
struct InputJoin {
  /// An equality of one of the input's columns, perhaps widened, with an expression over the other side.
  struct Key {
    size_t column;
    ExprPtr other;
    std::optional<size_t> scanned;  ///< The position in `scan` of the column that `other` is, perhaps widened.
    bool is_indexed = false;        ///< That column leads an index.
  };

  size_t side;  ///< Of the input.
  const Input* input;
  const Node* scan;       ///< Null unless the other side only filters and projects one.
  std::vector<Key> keys;  ///< The first leads the best index, if any does.

  std::vector<size_t> key_columns() const;
};

std::optional<InputJoin> as_input_join(const Node& node, const Fragment& fragment, const Source& source);

/// Keeps the rows of a scan whose column is among an input's keys.
struct KeyFilter {
  size_t slot;
  ColumnId column;
  const PostgresTable* table;
  size_t field;
  bool wants_bitmap;  ///< An index would find rows whose other columns must come from the table's pages.
};

struct FilteredFragment {
  NodePtr root;
  std::vector<KeyFilter> filters;  ///< Its scans must apply them.
  std::set<size_t> looked_up;      ///< The slots of the inputs that are still joined through an index.
};

/// The inputs must be sorted by their joins' keys. Without them, it gives the form that is right for any rows.
FilteredFragment with_key_filters(const Fragment& fragment, const HeldInputs* inputs, const PostgresDialect& dialect);

}  // namespace dalang::postgres
