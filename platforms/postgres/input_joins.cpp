#include "input_joins.h"

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "dalang/sqlgen/writer.h"
#include "inputs.h"

namespace dalang::postgres {
namespace {

/// Older servers compare each row with every key.
constexpr int kFirstVersionWithHashedLists = 140'000;

/// The position of the column that `expr` is, as it is or in a wider integer type.
std::optional<size_t> position_of(const Expr& expr, const std::vector<Column>& columns) {
  const bool widens = expr.as<Cast>() != nullptr && expr.type.is_integer() && expr.args[0]->type.is_integer() &&
                      range_of(expr.type).contains(range_of(expr.args[0]->type).min) &&
                      range_of(expr.type).contains(range_of(expr.args[0]->type).max);
  const auto* ref = (widens ? *expr.args[0] : expr).as<ColumnRef>();
  if (ref == nullptr) return std::nullopt;
  const auto found = std::ranges::find(columns, ref->id, &Column::id);
  return found != columns.end() ? std::optional<size_t>(found - columns.begin()) : std::nullopt;
}

const Node* scan_below(const Node* node) {
  while (node->is<Filter>() || node->is<Project>() ||
         (node->as_join(JoinKind::Semi) != nullptr && node->inputs[1]->is<Input>())) {
    node = node->inputs[0].get();
  }
  return node->is<Scan>() ? node : nullptr;
}

/// Whether `= ANY` on the column as it is stored finds just the rows that equal a key of this type.
bool takes_key_list(const PostgresTable& table, size_t field, const Type& key) {
  const StoredColumn& stored = table.stored[field];
  if (stored.form == StoredColumn::Form::Converted) return false;
  const Type& type = table.fields[field].type;
  if (TypeSet{TypeId::Int16, TypeId::Int32, TypeId::Int64}.contains(type)) {
    return key.is_integer() && key != TypeId::UInt64 && key != TypeId::Int128;
  }
  if (key != type) return false;
  if (type == TypeId::Text) return stored.key.is_exact && !table.is_foreign;
  return TypeSet{TypeId::Date, TypeId::Timestamp, TypeId::TimestampTz, TypeId::Uuid}.contains(type);
}

bool has_covering_index(const Scan& scan, size_t field) {
  return std::ranges::any_of(scan.table->indexes, [&](const Index& index) {
    const auto is_covered = [&](size_t read) { return std::ranges::count(index.fields, read) > 0; };
    return index.fields[0] == field && std::ranges::all_of(scan.fields, is_covered);
  });
}

class Rewriter {
 public:
  Rewriter(const Fragment& fragment, const HeldInputs* inputs, const PostgresDialect& dialect)
      : fragment_(fragment), inputs_(inputs), dialect_(dialect) {}

  FilteredFragment run() {
    const Nodes nodes = post_order(fragment_.root);
    for (const auto& node : nodes) {
      for (const auto& column : defined_columns(node->op)) last_id_ = std::max(last_id_, column.id);
      scans_ += node->is<Scan>() ? 1 : 0;
    }
    // Unlike transform(), this keeps each node's columns.
    std::map<const Node*, NodePtr> copies;
    for (const auto& node : nodes) {
      Node copy = *node;
      for (auto& input : copy.inputs) input = copies.at(input.get());
      const auto join = as_input_join(*node, fragment_, dialect_.source());
      copies[node.get()] = join ? rewrite(*join, std::move(copy)) : std::make_shared<const Node>(std::move(copy));
    }
    result_.root = copies.at(fragment_.root.get());
    return std::move(result_);
  }

 private:
  NodePtr rewrite(const InputJoin& join, Node node) {
    const HeldRows* rows = inputs_ != nullptr ? &inputs_->at(join.input->slot) : nullptr;
    const bool is_unique = rows != nullptr && rows->is_unique();
    if (NodePtr filtered = as_key_filter(join, node, is_unique)) return filtered;
    if (rows != nullptr && rows->size() == 1) {
      if (NodePtr filtered = with_constants(join, node, *rows)) return filtered;
    }
    // The server would remove duplicates in one process, and then expect 200 rows.
    if (is_unique) std::get<Join>(node.op).kind = JoinKind::Inner;
    if (!join.keys.empty() && join.keys[0].is_indexed && node.as_join(JoinKind::Inner) != nullptr) {
      result_.looked_up.insert(join.input->slot);
    }
    return std::make_shared<const Node>(std::move(node));
  }

  NodePtr as_key_filter(const InputJoin& join, const Node& node, bool is_unique) {
    if (node.as<Join>()->conditions.size() != 1 || join.keys.empty() || !join.keys[0].scanned) return nullptr;
    const InputJoin::Key& key = join.keys[0];
    const Scan& scan = *join.scan->as<Scan>();
    const PostgresTable& table = as_postgres(*scan.table);
    const size_t field = scan.fields[*key.scanned];
    const Column& sent = join.input->columns[key.column];
    if (!takes_key_list(table, field, sent.type)) return nullptr;
    if (!key.is_indexed && dialect_.server().version < kFirstVersionWithHashedLists) return nullptr;

    const NodePtr& other = node.inputs[1 - join.side];
    const ColumnSet given = ids_of(node.columns);
    const bool gives_payload = std::ranges::any_of(join.input->columns, [&](const Column& column) {
      return given.contains(column.id) && (column.id != sent.id || sent.type != key.other->type);
    });
    NodePtr filtered;
    if (node.as_join(JoinKind::Semi) != nullptr || (is_unique && !gives_payload)) {
      std::vector<Computed> computed;
      if (given.contains(sent.id)) computed.push_back({sent, key.other});
      filtered = make_node(Project{std::move(computed)}, {other}, node.columns);
    } else if (key.is_indexed) {
      filtered = with_payload(join, node);
    } else {
      return nullptr;
    }
    const bool wants_bitmap = key.is_indexed && !(scans_ == 1 && has_covering_index(scan, field));
    result_.filters.push_back({join.input->slot, scan.columns[*key.scanned].id, &table, field, wants_bitmap});
    return filtered;
  }

  /// Every row that passes the key filter has a match, so a left join gives the same rows as an inner one, whose
  /// estimate would count the filter twice. COALESCE keeps the server from making it inner again.
  NodePtr with_payload(const InputJoin& join, const Node& node) {
    Input renamed = *join.input;
    Substitution renaming;
    std::vector<Computed> computed;
    for (Column& column : renamed.columns) {
      const Column original = column;
      column.id = ++last_id_;
      renaming[original.id] = make_ref(column);
      computed.push_back(
          {original, make_call("coalesce", column.type, {make_ref(column), make_literal({}, column.type)})});
    }
    const NodePtr joined = make_join(JoinKind::Left, {substitute(node.as<Join>()->conditions[0], renaming)},
                                     node.inputs[1 - join.side], make_node(std::move(renamed)));
    return make_node(Project{std::move(computed)}, {joined}, node.columns);
  }

  /// One row, such as the least and the greatest key, is best written as constants, which the server's statistics know.
  NodePtr with_constants(const InputJoin& join, const Node& node, const HeldRows& rows) const {
    const Exprs& conditions = node.as<Join>()->conditions;
    const ColumnSet given = ids_of(node.columns);
    Substitution constants;
    for (size_t i = 0; i < join.input->columns.size(); ++i) {
      const Column& column = join.input->columns[i];
      if (given.contains(column.id)) return nullptr;
      constants[column.id] = make_literal(rows.value(0, i), column.type);
    }
    Exprs predicates;
    for (const auto& condition : conditions) {
      if (!is_harmless(*condition)) return nullptr;
      predicates.push_back(substitute(condition, constants));
    }
    const NodePtr filter = make_node(Filter{std::move(predicates)}, {node.inputs[1 - join.side]}, node.columns);
    return sql_refusal(*filter, dialect_) ? nullptr : filter;
  }

  const Fragment& fragment_;
  const HeldInputs* inputs_;
  const PostgresDialect& dialect_;
  FilteredFragment result_;
  ColumnId last_id_ = 0;
  size_t scans_ = 0;
};

}  // namespace

std::vector<size_t> InputJoin::key_columns() const {
  std::vector<size_t> columns;
  std::ranges::transform(keys, std::back_inserter(columns), &Key::column);
  return columns;
}

std::optional<InputJoin> as_input_join(const Node& node, const Fragment& fragment, const Source& source) {
  const bool is_inner = node.as_join(JoinKind::Inner) != nullptr;
  if (!is_inner && node.as_join(JoinKind::Semi) == nullptr) return std::nullopt;
  const auto is_arrays = [&](size_t side) {
    const auto* input = node.inputs[side]->as<Input>();
    return input != nullptr && fragment.inputs[input->slot].channel == arrays_channel(source);
  };
  if (!is_arrays(1) && !(is_inner && is_arrays(0))) return std::nullopt;

  const size_t side = is_arrays(1) ? 1 : 0;
  InputJoin join{side, node.inputs[side]->as<Input>(), scan_below(node.inputs[1 - side].get())};
  const Scan* scan = join.scan != nullptr ? join.scan->as<Scan>() : nullptr;
  for (const auto& equality : join_keys(node)) {
    const auto column = position_of(*equality->args[side], join.input->columns);
    if (!equality->calls("=") || !column || is_volatile(*equality)) continue;
    InputJoin::Key key{*column, equality->args[1 - side]};
    if (scan != nullptr) key.scanned = position_of(*key.other, scan->columns);
    key.is_indexed = key.scanned && std::ranges::any_of(scan->table->indexes, [&](const Index& index) {
                       return index.fields[0] == scan->fields[*key.scanned];
                     });
    join.keys.push_back(std::move(key));
  }
  // An index that has more of the keys is the one to walk in order.
  const auto covered = [&](const InputJoin::Key& key) {
    std::ptrdiff_t most = 0;
    if (!key.is_indexed) return most;
    for (const Index& index : scan->table->indexes) {
      if (index.fields[0] != scan->fields[*key.scanned]) continue;
      most = std::max(most, std::ranges::count_if(join.keys, [&](const InputJoin::Key& each) {
                        return each.scanned && std::ranges::count(index.fields, scan->fields[*each.scanned]) > 0;
                      }));
    }
    return most;
  };
  if (!join.keys.empty()) std::iter_swap(join.keys.begin(), std::ranges::max_element(join.keys, {}, covered));
  return join;
}

FilteredFragment with_key_filters(const Fragment& fragment, const HeldInputs* inputs, const PostgresDialect& dialect) {
  if (fragment.inputs.empty()) return {fragment.root};
  return Rewriter(fragment, inputs, dialect).run();
}

}  // namespace dalang::postgres
