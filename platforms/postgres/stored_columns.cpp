// How the dialect names a table, reads its columns, and compares them so that their indexes serve.

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "dialect.h"
#include "table.h"
#include "types.h"
#include "unfit.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

using Form = StoredColumn::Form;
using Kind = StoredColumn::Key::Kind;

std::string converted_sql(const StoredColumn& stored, const Type& type, const std::string& bare) {
  if (!stored.conversion.empty()) return replace_all(stored.conversion, "{}", bare);
  // Casting char(n) removes its padding.
  if (stored.form == Form::Padded) return bare + "::text";
  if (stored.form == Form::Plain) return bare;
  return bare + "::" + wire_name(innermost(type)).value() + (type.is_nested() ? "[]" : "");
}

/// The same text, but no longer the column itself. A merge join that has one column as two keys, with different ideas
/// of equality, may sort by the first alone and then miss rows.
std::string apart(const std::string& text) { return "(" + text + " || '')"; }

/// A comparison, and the operands of it that are stored columns.
class StoredComparison {
 public:
  StoredComparison(const Expr& comparison, const std::vector<Comparand>& operands)
      : comparison_(comparison),
        operands_(operands),
        is_list_(comparison.calls("in")),
        is_equality_(is_list_ || comparison.calls("=")) {
    const auto serves = [&](size_t i) { return is_hidden(i) && (i == 0 || !is_list_); };
    if (serves(0)) column_ = 0;
    if (serves(1) && (!column_ || (is_indexed(1) && !is_indexed(0)))) column_ = 1;
  }

  /// Holds whenever the comparison does. Nothing if no index or statistic could gain by it.
  Sql twin() const {
    if (!column_) return std::nullopt;
    const std::string& symbol = is_equality_ ? stored(*column_).key.equals : comparison_.as<Call>()->function;
    std::vector<std::string> sides;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Sql side = is_like_the_column(i) ? bare(i) : as_stored(i);
      if (!side) return std::nullopt;
      sides.push_back(*side);
    }
    if (!is_list_) return fmt::format("({} {} {})", sides[0], symbol, sides[1]);
    return fmt::format("({} {} ANY (ARRAY[{}]))", sides[0], symbol, join({sides.begin() + 1, sides.end()}, ", "));
  }

  /// Whether the twin holds only when the comparison does, and needs no check beside it.
  bool is_twin_exact() const {
    const StoredColumn& column = stored(*column_);
    if (column.key.kind == Kind::Number || !column.key.is_exact) return false;
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (is_like_the_column(i)) {
        if (column.key.kind == Kind::Text && as_postgres(*operands_[i].table).is_foreign) return false;
      } else if (column.form == Form::Padded) {
        const auto* text = comparison_.args[i]->constant<std::string>();
        if (text == nullptr || text->ends_with(' ')) return false;
      }
    }
    return true;
  }

  /// Whether the comparison as it stands lets an index find the rows of the other side.
  bool serves_other_index() const { return !is_list_ && !is_hidden(1 - *column_) && is_indexed(1 - *column_); }

  /// A twin spares the check of the rows that it drops. That is worth it only if they are then not read at all.
  bool would_only_spare_checks() const {
    const auto is_read_anyway = [&](size_t i) {
      return !is_like_the_column(i) || (as_postgres(*operands_[i].table).is_heap && !is_indexed(i));
    };
    return stored(*column_).excess == StoredColumn::Excess::Digits && is_read_anyway(0) && is_read_anyway(1);
  }

  /// The `exact` comparison, for where it and its twin may both be keys of a join.
  std::string beside_twin(const std::string& exact) const {
    if (is_list_ || stored(*column_).key.is_exact) return exact;
    const auto side = [&](size_t i) { return is_like_the_column(i) ? apart(operands_[i].value) : operands_[i].value; };
    return fmt::format("({} = {})", side(0), side(1));
  }

  bool is_column_indexed() const { return is_indexed(*column_); }

  bool is_semi_join() const {
    return !is_list_ && stored(*column_).is_semi_join_key && comparison_.args[1 - *column_]->as<Literal>() == nullptr;
  }

 private:
  const StoredColumn& stored(size_t i) const { return as_postgres(*operands_[i].table).stored[operands_[i].field]; }

  /// Whether the operand is a column whose value hides it, and which can be compared so as it is stored.
  bool is_hidden(size_t i) const {
    const Comparand& operand = operands_[i];
    if (operand.table == nullptr || operand.value == operand.bare) return false;
    const Type& type = comparison_.args[i]->type;
    switch (stored(i).key.kind) {
      case Kind::Text:
        return is_equality_;
      case Kind::Enum:
        return is_equality_ || type.id() == TypeId::Enum;
      case Kind::Oid:
        return type == TypeId::UInt32;
      case Kind::Number:
        return true;
      case Kind::None:
        break;
    }
    return false;
  }

  bool is_indexed(size_t i) const {
    const Comparand& operand = operands_[i];
    return operand.table != nullptr && std::ranges::any_of(operand.table->indexes, [&](const Index& index) {
             return std::ranges::find(index.fields, operand.field) != index.fields.end();
           });
  }

  /// Two collations that have no name may differ.
  bool is_like_the_column(size_t i) const {
    if (i == *column_) return true;
    if (!is_hidden(i) || stored(i).key != stored(*column_).key) return false;
    return !stored(i).key.collation.empty() || (!stored(i).has_own_collation && !stored(*column_).has_own_collation);
  }

  /// A domain over an enum has no operators until it is cast.
  std::string bare(size_t i) const {
    const StoredColumn::Key& key = stored(i).key;
    return key.kind == Kind::Enum ? operands_[i].bare + "::" + key.type : operands_[i].bare;
  }

  /// An operand's value in the column's stored type and collation.
  Sql as_stored(size_t i) const {
    const StoredColumn& column = stored(*column_);
    const std::string& value = operands_[i].value;
    if (column.key.kind == Kind::Number) return value;
    if (column.key.kind == Kind::Enum) return as_label(i);
    const bool may_be_key = !column.key.is_exact && comparison_.args[i]->as<Literal>() == nullptr;
    std::string cast = (may_be_key ? apart(value) : value) + "::" + column.key.type;
    // A literal takes the column's collation.
    if (!column.has_own_collation || comparison_.args[i]->as<Literal>() != nullptr) return cast;
    if (column.key.collation.empty()) return std::nullopt;
    return fmt::format("({} COLLATE {})", cast, column.key.collation);
  }

  /// NULL for text that is no label, on which a cast would fail.
  std::string as_label(size_t i) const {
    const auto& labels = operands_[*column_].table->fields[operands_[*column_].field].type.names();
    const std::string& type = stored(*column_).key.type;
    if (const auto* text = comparison_.args[i]->constant<std::string>()) {
      return (std::ranges::find(labels, *text) != labels.end() ? quote_text(*text) : "NULL") + "::" + type;
    }
    std::vector<std::string> quoted;
    std::ranges::transform(labels, std::back_inserter(quoted), quote_text);
    return fmt::format("(ARRAY[{0}]::{1}[])[array_position(ARRAY[{0}]::text[], {2}::text)]", join(quoted, ", "), type,
                       operands_[i].value);
  }

  const Expr& comparison_;
  const std::vector<Comparand>& operands_;
  bool is_list_;
  bool is_equality_;
  std::optional<size_t> column_;  ///< The operand whose stored form the others take.
};

}  // namespace

std::string PostgresDialect::table(const SourceTable& table) const { return as_postgres(table).sql; }

ColumnSql PostgresDialect::column(const SourceTable& table, size_t field, const std::string& alias) const {
  const PostgresTable& own = as_postgres(table);
  const StoredColumn& stored = own.stored[field];
  const Type& type = table.fields[field].type;
  const std::string bare = alias + "." + own.column_sql(field);
  std::string value = converted_sql(stored, type, bare);
  if (stored.is_checked) value = checked_sql(own, field, bare, value);
  // A foreign server would compare the text by its own column's type and collation, which may be any. It is sent no
  // expression that has a constant with a collation.
  const bool is_foreign_text = own.is_foreign && type == TypeId::Text;
  if (is_foreign_text) value = "(" + value + " || ('' COLLATE \"C\"))";
  // The database's collation takes only equal bytes as equal, and yields to any other that it meets.
  if (stored.has_own_collation || is_foreign_text) value = "(" + value + " COLLATE \"default\")";
  return {value};
}

Sql PostgresDialect::stored_comparison(const Expr& comparison, const std::vector<Comparand>& operands,
                                       const std::string& exact) const {
  const StoredComparison stored(comparison, operands);
  Sql twin = stored.twin();
  if (!twin || stored.would_only_spare_checks()) return std::nullopt;
  // Two conditions count twice in the server's estimate, so both stay plain only where an index needs them.
  if (stored.serves_other_index())
    return stored.is_column_indexed() ? Sql(stored.beside_twin(exact) + " AND " + *twin) : std::nullopt;
  if (stored.is_twin_exact()) return twin;
  // The server starts a semi join from its right side only if all its conditions are equalities.
  return (stored.is_semi_join() ? stored.beside_twin(exact) : recheck(exact)) + " AND " + *twin;
}

}  // namespace dalang::postgres
