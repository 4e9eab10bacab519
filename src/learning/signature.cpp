#include "learning/signature.h"

#include <algorithm>
#include <bit>
#include <span>

#include "dalang/plan/packing.h"
#include "learning/function_identity.h"
#include "learning/hashing.h"

namespace dalang {
namespace {

using ColumnSignatures = std::map<ColumnId, Signature>;

Signature number(uint64_t value) { return {value, value}; }
Signature word(std::string_view text) { return number(stable_hash(text)); }
Signature constant(uint64_t value) { return {value, 0}; }

Signature chain(std::initializer_list<Signature> parts) {
  Signature result;
  for (const Signature& part : parts)
    result = {hash_pair(result.exact, part.exact), hash_pair(result.shape, part.shape)};
  return result;
}

uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }

uint64_t hash_of(const Value& value) {
  const uint64_t content = std::visit(
      Overloaded{
          [](std::monostate) { return uint64_t{0}; },
          [](Int128 whole) { return hash_pair(static_cast<uint64_t>(whole), static_cast<uint64_t>(whole >> 64)); },
          [](double real) { return bits_of(real); },
          [](const std::string& text) { return stable_hash(text); },
          [](const Interval& span) { return hash_pair(hash_pair(span.months, span.days), span.micros); },
      },
      value);
  return hash_pair(value.index(), content);
}

uint64_t hash_of(const ColumnStatistics& column) {
  uint64_t hash = 0;
  for (const auto& figure : {column.distinct, column.null_fraction, column.min, column.max}) {
    hash = hash_pair(hash, bits_of(figure.value_or(-1)));
  }
  for (const auto& [value, share] : column.common) hash = hash_pair(hash, bits_of(share));
  return hash;
}

Signature sign_type(const Type& type) { return number(hash_pair(static_cast<uint64_t>(type.id()), type.scale())); }

Signature sign_limit(const Limit& limit) { return constant(hash_pair(limit.count.value_or(-1), limit.offset)); }

Signature sign_expr(const Expr& expr, const ColumnSignatures& columns);

Signature sign_unordered(std::span<const ExprPtr> exprs, const ColumnSignatures& columns) {
  Signature sum;
  for (const auto& expr : exprs) sum += sign_expr(*expr, columns);
  return sum;
}

Signature sign_ordered(const Exprs& exprs, const ColumnSignatures& columns) {
  Signature result;
  for (const auto& expr : exprs) result = chain({result, sign_expr(*expr, columns)});
  return result;
}

Signature sign_call(const Expr& expr, const std::string& function, const ColumnSignatures& columns) {
  if (function == ">" || function == ">=") return sign_expr(*flip_comparison(expr), columns);
  if (function == "in") {
    const Signature list = sign_unordered(std::span(expr.args).subspan(1), columns);
    return chain({word(function), sign_expr(*expr.args[0], columns), constant(list.exact)});
  }
  const bool commutes = function == "=" || function == "<>" || function == "and" || function == "or";
  return chain({word(function), commutes ? sign_unordered(expr.args, columns) : sign_ordered(expr.args, columns)});
}

Signature sign_expr(const Expr& expr, const ColumnSignatures& columns) {
  return std::visit(Overloaded{
                        [&](const ColumnRef& ref) {
                          // Before the rewrites, a subquery may read a column of the query around it.
                          const auto found = columns.find(ref.id);
                          return found != columns.end() ? found->second : word(ref.name);
                        },
                        [&](const Literal& literal) { return constant(hash_of(literal.value)); },
                        [&](const Call& call) { return sign_call(expr, call.function, columns); },
                        [&](const Cast&) { return chain({sign_type(expr.type), sign_ordered(expr.args, columns)}); },
                    },
                    expr.node);
}

Signature sign_keys(const std::vector<SortKey>& keys, const ColumnSignatures& columns) {
  Signature result;
  for (const auto& key : keys) result = chain({result, sign_expr(*key.expr, columns), number(key.descending ? 1 : 0)});
  return result;
}

Signature sign_aggregate_call(const AggregateCall& call, const ColumnSignatures& columns) {
  return chain({word(call.function), sign_ordered(call.args, columns), number(call.distinct ? 1 : 0),
                call.filter ? sign_expr(*call.filter, columns) : Signature{}, sign_keys(call.order, columns)});
}

Signature sign_frame(const Frame& frame, const ColumnSignatures& columns) {
  Signature result = number(static_cast<uint64_t>(frame.unit));
  for (const FrameBound& bound : {frame.start, frame.end}) {
    result = chain({result, number(static_cast<uint64_t>(bound.kind)),
                    bound.offset ? sign_expr(*bound.offset, columns) : Signature{}});
  }
  return result;
}

void add_provenance(Provenance& to, const Provenance& from) {
  to.size += from.size;
  to.stamp += from.stamp;
  to.named &= from.named;
  to.opaque |= from.opaque;
  to.repeated |= from.repeated;
  to.informed |= from.informed;
}

}  // namespace

/// Signs one node, whose inputs are signed.
class Signatures::Signer {
 public:
  Signer(Signatures& all, const Node& node) : all_(all), node_(node) {
    for (const auto& input : node.inputs) {
      const SignedNode& known = *inputs_.emplace_back(&all.of(input));
      columns_.insert(known.columns.begin(), known.columns.end());
      add_provenance(result_.provenance, known.provenance);
    }
  }

  SignedNode sign() && {
    std::visit([&](const auto& op) { add(op); }, node_.op);
    result_.rows = result_.terms;
    for (const auto& equal : result_.equal_columns) {
      Signature members;
      for (const auto& [id, column] : equal) members += column;
      result_.rows += chain({members});
    }
    for (const auto& column : node_.columns) {
      if (const auto found = columns_.find(column.id); found != columns_.end()) result_.columns.insert(*found);
    }
    return std::move(result_);
  }

 private:
  void take_terms(const SignedNode& input) {
    result_.terms += input.terms;
    result_.equal_columns.insert(result_.equal_columns.end(), input.equal_columns.begin(), input.equal_columns.end());
  }

  void add_conditions(const Exprs& conditions) {
    for (const auto& condition : conditions) {
      const auto is_column = [](const ExprPtr& operand) { return operand->as<ColumnRef>() != nullptr; };
      if (condition->calls("=") && std::ranges::all_of(condition->args, is_column)) {
        equate(condition->args);
      } else {
        result_.terms += chain({sign_expr(*condition, columns_)});
      }
    }
  }

  /// Another join order equates other pairs of the same columns.
  void equate(const Exprs& refs) {
    ColumnSignatures merged;
    for (const auto& ref : refs) {
      const ColumnId id = ref->as<ColumnRef>()->id;
      merged.emplace(id, sign_expr(*ref, columns_));
      std::erase_if(result_.equal_columns, [&](const ColumnSignatures& equal) {
        if (equal.contains(id)) merged.insert(equal.begin(), equal.end());
        return equal.contains(id);
      });
    }
    result_.equal_columns.push_back(std::move(merged));
  }

  void define(const std::vector<Computed>& computed) {
    for (const auto& [column, expr] : computed) columns_[column.id] = sign_expr(*expr, columns_);
  }

  /// For an operator whose rows and columns are all its own.
  void add_whole(Signature arguments) {
    result_.terms = chain({word(operator_name(node_.op)), arguments});
    for (const SignedNode* input : inputs_) result_.terms = chain({result_.terms, input->rows});
    uint64_t position = 0;
    for (const auto& column : defined_columns(node_.op))
      columns_[column.id] = chain({result_.terms, number(position++)});
  }

  Signature expressions() const {
    Signature result;
    for_each_expr(node_.op, [&](const ExprPtr& expr) { result = chain({result, sign_expr(*expr, columns_)}); });
    return result;
  }

  void add(const Scan& scan) {
    const SourceTable& table = *scan.table;
    // Another job may attach the source under another name.
    std::string_view name = table.name;
    if (name.starts_with(table.platform + ".")) name.remove_prefix(table.platform.size());
    const Signature whole = chain({word(all_.identities_[table.platform]), word(name)});
    const auto field = [&](size_t i) { return word(table.fields[scan.fields[i]].name); };
    for (size_t i = 0; i < scan.columns.size(); ++i) columns_[scan.columns[i].id] = chain({whole, field(i)});
    result_.terms = chain({whole, sign_unordered(scan.filters, columns_)});
    // The filters tell the two sides of a self-join apart.
    for (size_t i = 0; i < scan.columns.size(); ++i) columns_[scan.columns[i].id] = chain({result_.terms, field(i)});

    const TableState& state = all_.tables_[&table];
    result_.provenance = {.size = state.rows, .stamp = state.stamp};
    const ColumnSet filtered = columns_of(*make_and(scan.filters));
    for (size_t i = 0; i < scan.columns.size() && !state.field_stamps.empty(); ++i) {
      if (filtered.contains(scan.columns[i].id)) result_.provenance.stamp += state.field_stamps[scan.fields[i]];
    }
  }

  void add(const Filter& filter) {
    take_terms(*inputs_[0]);
    add_conditions(filter.predicates);
  }

  void add(const Project& project) {
    take_terms(*inputs_[0]);
    define(project.computed);
  }

  void add(const Reuse& reuse) {
    result_.terms = inputs_[0]->rows;
    define(reuse.columns);
  }

  void add(const Hinted& /*hinted*/) { take_terms(*inputs_[0]); }

  void add(const Join& join) {
    if (join.kind == JoinKind::Inner) {
      for (const SignedNode* input : inputs_) take_terms(*input);
      return add_conditions(join.conditions);
    }
    const Signature match = chain({number(static_cast<uint64_t>(join.kind)), inputs_[1]->rows,
                                   sign_unordered(join.conditions, columns_), sign_unordered(join.tests, columns_)});
    if (join.kind == JoinKind::Left || join.kind == JoinKind::Full) {
      result_.terms = chain({inputs_[0]->rows, match});
      return;
    }
    take_terms(*inputs_[0]);
    if (join.kind == JoinKind::Semi || join.kind == JoinKind::Anti) {
      result_.terms += match;
      return;
    }
    // The others keep each left row once, so the right input only shows in the columns that they add.
    if (join.kind == JoinKind::Mark) columns_[join.mark.id] = match;
    for (const auto& [id, column] : inputs_[1]->columns) columns_[id] = chain({match, column});
  }

  void add(const Aggregate& aggregate) {
    Signature groups;
    for (const auto& group : aggregate.groups) groups += sign_expr(*group.expr, columns_);
    for (const auto& set : aggregate.sets) {
      Signature members;
      for (const size_t group : set) members += sign_expr(*aggregate.groups[group].expr, columns_);
      groups += chain({members});
    }
    result_.terms = chain({word("aggregate"), inputs_[0]->rows, groups});
    for (const auto& call : aggregate.calls) {
      columns_[call.column.id] = chain({result_.terms, sign_aggregate_call(call, columns_)});
    }
    for (const auto& [column, expr] : aggregate.groups) {
      columns_[column.id] = chain({result_.terms, sign_expr(*expr, columns_)});
    }
  }

  void add(const Window& window) {
    take_terms(*inputs_[0]);
    for (const auto& call : window.calls) {
      columns_[call.call.column.id] =
          chain({inputs_[0]->rows, sign_aggregate_call(call.call, columns_), sign_unordered(call.partition, columns_),
                 sign_keys(call.order, columns_), sign_frame(call.frame, columns_)});
    }
  }

  void add(const Limit& limit) { add_whole(sign_limit(limit)); }

  void add(const Sort& sort) {
    if (!sort.limit) return take_terms(*inputs_[0]);
    add_whole(chain({sign_keys(sort.keys, columns_), sign_limit(*sort.limit)}));
  }

  void add(const SetOperation& set) { add_whole(chain({number(set.all ? 1 : 0), expressions()})); }

  void add(const Values& /*values*/) { add_whole(constant(expressions().exact)); }

  void add(const RawSql& raw) {
    Signature text = expressions();
    for (const auto& piece : raw.pieces) text = chain({text, word(piece)});
    add_whole(text);
    // The text may read files of which the plan knows nothing.
    result_.provenance.opaque |= raw.is_whole_query();
  }

  void add(const Extension& extension) {
    const CustomOperator& op = *extension.op;
    Signature self = chain({number(function_identity(extension)), word(op.detail), expressions()});
    uint64_t place = self.exact;
    for (const SignedNode* input : inputs_) place = hash_pair(place, input->rows.exact);
    auto& lookalikes = all_.lookalikes_[place];
    if (std::ranges::count(lookalikes, &op) == 0) lookalikes.push_back(&op);
    self = chain({self, number(std::ranges::find(lookalikes, &op) - lookalikes.begin())});
    add_whole(self);
    result_.provenance.named &= op.find<Packing>() == nullptr;
    result_.provenance.opaque |= inputs_.empty() || calls_user_function(op);
    if (const auto rows = all_.source_rows_.find(&op); rows != all_.source_rows_.end()) {
      result_.provenance.size = rows->second;
      result_.provenance.stamp = hash_pair(self.exact, bits_of(rows->second));
    }
  }

  void add(const Loop& loop) {
    add_whole(chain({constant(loop.iterations.value_or(-1)), number(loop.history ? 1 : 0), expressions()}));
    const auto first_values = std::span(inputs_).first(loop.variables());
    result_.provenance.repeated =
        std::ranges::any_of(first_values, [](const SignedNode* input) { return input->provenance.repeated; });
    // With what is left of a loop that was planned again, it gives other rows than the whole.
    result_.provenance.named &= !result_.provenance.informed;
  }

  void add(const LoopVariable& variable) {
    const SignedNode& loop = all_.whole_loop(variable.loop);
    result_.terms = chain({loop.rows, number(static_cast<uint64_t>(variable.kind)), number(variable.variable)});
    for (size_t i = 0; i < variable.columns.size(); ++i) {
      const size_t field = i < variable.fields.size() ? variable.fields[i] : i;
      columns_[variable.columns[i].id] = chain({result_.terms, number(field)});
    }
    result_.provenance = loop.provenance;
    result_.provenance.repeated = true;
  }

  void add(const Held& held) {
    if (const NodePtr& origin = all_.held_[held.id]) {
      const SignedNode& known = all_.of(origin);
      take_terms(known);
      columns_ = known.columns;
      result_.provenance = known.provenance;
    } else {
      result_.provenance.named = false;
    }
    result_.provenance.informed = true;
  }

  void add(const Input& /*input*/) { result_.provenance.named = false; }

  template <class Other>
  void add(const Other& /*op*/) {
    add_whole(expressions());
  }

  Signatures& all_;
  const Node& node_;
  std::vector<const SignedNode*> inputs_;
  ColumnSignatures columns_;  ///< All that the operator can read or output.
  SignedNode result_;
};

Signatures::Signatures(std::map<std::string, std::string> identities, NodePtr program)
    : identities_(std::move(identities)), program_(std::move(program)) {}

void Signatures::add_table(const SourceTable& table, const TableStatistics& statistics) {
  TableState state{statistics.rows.expected, hash_pair(bits_of(statistics.rows.expected), bits_of(statistics.bytes))};
  for (const auto& column : statistics.columns) state.field_stamps.push_back(hash_of(column));
  tables_[&table] = std::move(state);
}

const SignedNode& Signatures::of(const NodePtr& node) {
  if (const auto found = nodes_.find(node); found != nodes_.end()) return found->second;
  SignedNode result = Signer(*this, *node).sign();
  return nodes_[node] = std::move(result);
}

/// A variable's rows depend on all of its loop, which is above it in the plan. So the loop is signed as it was written,
/// by a signer to which all variables look alike.
const SignedNode& Signatures::whole_loop(int id) {
  if (loops_.empty() && program_) {
    Signatures written(identities_, nullptr);
    written.tables_ = tables_;
    written.source_rows_ = source_rows_;
    for (const auto& node : post_order(program_)) {
      const SignedNode& known = written.of(node);
      if (const auto* loop = node->as<Loop>()) (loops_[loop->id] = known).provenance.named = true;
    }
  }
  return loops_.try_emplace(id, SignedNode{.provenance = {.named = false}}).first->second;
}

}  // namespace dalang
