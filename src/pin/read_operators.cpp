#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "pin/members.h"
#include "pin/operators.h"
#include "pin/values.h"

namespace dalang::pinning {
namespace {

using ColumnTypes = std::map<ColumnId, Type>;

/// From "name#id", and so without its type.
Column named_column(const Json& json) {
  const auto& text = json.get_ref<const std::string&>();
  const size_t mark = text.rfind('#');
  Column column{.name = text.substr(0, mark)};
  const char* end = text.data() + text.size();
  if (mark == std::string::npos ||
      std::from_chars(text.data() + mark + 1, end, column.id) != std::from_chars_result{end}) {
    throw DamagedPin(fmt::format("\"{}\" is no column", text));
  }
  return column;
}

Column known_column(const Json& json, const ColumnTypes& known) {
  Column column = named_column(json);
  const auto found = known.find(column.id);
  if (found == known.end()) throw DamagedPin(fmt::format("the column {} is not there to be read", json.dump()));
  column.type = found->second;
  return column;
}

void require(bool holds, const char* problem) {
  if (!holds) throw DamagedPin(problem);
}

/// What the members of one operator refer to.
struct OperatorScope {
  const ProgramParts& parts;
  const Json& constants;
  ColumnTypes columns;
};

/// Reads the members of one struct.
class MemberReader {
 public:
  MemberReader(const Json& object, OperatorScope& scope) : object_(object), scope_(scope) {
    require(object.is_object(), "an object is expected");
  }

  /// Throws if the object has keys besides those that were read and `others`.
  void finish(std::initializer_list<std::string_view> others = {}) const {
    for (const auto& member : object_.items()) {
      if (std::ranges::count(keys_, member.key()) + std::ranges::count(others, member.key()) > 0) continue;
      throw DamagedPin(fmt::format("there is no key \"{}\"", member.key()));
    }
  }

  template <class T>
  MemberReader& operator()(const char* key, T& member) {
    constexpr bool kMayBeEmpty = std::is_same_v<T, bool> || std::is_same_v<T, Hints> || std::ranges::range<T> ||
                                 requires { member.has_value(); };
    keys_.emplace_back(key);
    member = T{};
    if (!kMayBeEmpty || object_.contains(key)) read(object_.at(key), member);
    return *this;
  }
  void optional(const char* key, ExprPtr& expr) {
    if (object_.contains(key)) (*this)(key, expr);
  }
  void query(const char* key, std::vector<std::string>& pieces) {
    keys_.emplace_back(key);
    read(constant(object_.at(key)).at("pieces"), pieces);
  }
  void field_names(const char* key, const SourceTable& table, std::vector<size_t>& fields) {
    std::vector<std::string> names;
    (*this)(key, names);
    for (const auto& name : names) {
      const auto field = field_named(table, name);
      require(field.has_value(), "a scan reads a column that its table lacks");
      fields.push_back(*field);
    }
  }

 private:
  const Json& constant(const Json& json) const {
    return json.contains("constant") ? element_at(scope_.constants, json["constant"], "constant") : json;
  }

  void read(const Json& json, ExprPtr& expr) {
    if (json.is_string()) {
      expr = make_ref(known_column(json, scope_.columns));
    } else if (json.contains("cast")) {
      Exprs operand(1);
      read(json["cast"], operand[0]);
      expr = std::make_shared<const Expr>(Expr{Cast{json.value("try", false)}, read_type(json.at("type")), operand});
    } else if (json.contains("call")) {
      Exprs args;
      read(json.at("arguments"), args);
      expr = std::make_shared<const Expr>(
          Expr{Call{json["call"].get<std::string>()}, read_type(json.at("type")), std::move(args)});
      require(!is_comparison(*expr) || expr->args.size() == 2, "a comparison needs two arguments");
    } else {
      expr = read_literal(constant(json));
    }
  }
  void read(const Json& json, Column& column) {
    column = named_column(json.at(0));
    column.type = read_type(json.at(1));
    scope_.columns.emplace(column.id, column.type);
  }
  void read(const Json& json, Limit& limit) {
    read(constant(json).at("count"), limit.count);
    read(constant(json).at("offset"), limit.offset);
  }
  void read(const Json& json, TablePtr& table) { table = element_at(scope_.parts.tables, json, "table"); }
  void read(const Json& json, std::shared_ptr<const CustomOperator>& function) {
    function = element_at(scope_.parts.functions, json, "function");
  }
  template <class T>
  void read(const Json& json, std::optional<T>& item) {
    if (!json.is_null()) read(json, item.emplace());
  }
  template <class T>
  void read(const Json& json, std::vector<T>& items) {
    require(json.is_array(), "a list is expected");
    for (const Json& item : json) read(item, items.emplace_back());
  }
  template <class T>
  void read(const Json& json, T& item) {
    if constexpr (std::is_enum_v<T>) {
      for (const auto& [value, name] : spellings(item)) {
        item = value;
        if (json == name) return;
      }
      throw DamagedPin("there is no choice " + json.dump());
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
      item = json.get<T>();
    } else if constexpr (std::is_arithmetic_v<T>) {
      require(json.is_number() && json >= 0, "a number is expected that is not negative");
      item = json.get<T>();
    } else {
      MemberReader reader(json, scope_);
      members(reader, item);
      reader.finish();
    }
  }

  const Json& object_;
  OperatorScope& scope_;
  std::vector<std::string_view> keys_;
};

bool all_below(const std::vector<size_t>& positions, size_t end) {
  return std::ranges::all_of(positions, [&](size_t position) { return position < end; });
}

bool all_of_size(const std::vector<Exprs>& lists, size_t size) {
  return std::ranges::all_of(lists, [&](const Exprs& list) { return list.size() == size; });
}

/// Whether an operator's lists agree with each other, and with the number of its inputs.
struct Consistency {
  const Nodes& inputs;

  bool reads_each_input(const std::vector<Exprs>& sources) const {
    if (sources.size() != inputs.size()) return false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ColumnSet own = ids_of(inputs[i]->columns);
      const auto is_own = [&](const ExprPtr& ref) { return ref->as<ColumnRef>() != nullptr && uses_only(*ref, own); };
      if (!std::ranges::all_of(sources[i], is_own)) return false;
    }
    return true;
  }

  bool operator()(const Scan& scan) const {
    const auto type_of = [&](size_t field) { return scan.table->fields[field].type; };
    return inputs.empty() && std::ranges::equal(scan.columns, scan.fields, {}, &Column::type, type_of);
  }
  bool operator()(const Values& values) const {
    return inputs.empty() && all_of_size(values.rows, values.columns.size());
  }
  bool operator()(const Join& /*join*/) const { return inputs.size() == 2; }
  bool operator()(const Aggregate& aggregate) const {
    const auto are_groups = [&](const std::vector<size_t>& set) { return all_below(set, aggregate.groups.size()); };
    return inputs.size() == 1 && std::ranges::all_of(aggregate.sets, are_groups) &&
           std::ranges::all_of(aggregate.groupings, are_groups, &GroupingCall::groups);
  }
  bool operator()(const SetOperation& set) const {
    return !inputs.empty() && reads_each_input(set.sources) && all_of_size(set.sources, set.columns.size());
  }
  bool operator()(const RawSql& raw) const {
    return reads_each_input(raw.sources) && raw.pieces.size() == inputs.size() + 1 &&
           std::ranges::equal(raw.sources, raw.names,
                              [](const auto& a, const auto& b) { return a.size() == b.size(); });
  }
  bool operator()(const Extension& extension) const { return reads_each_input(extension.sources); }
  bool operator()(const Loop& loop) const {
    return reads_each_input(loop.sources) && inputs.size() % 2 == 0 && loop.guard.value_or(0) < loop.variables();
  }
  bool operator()(const LoopVariable& variable) const {
    return inputs.empty() && variable.fields.size() == variable.columns.size();
  }
  bool operator()(const Input& /*input*/) const { return inputs.empty(); }
  bool operator()(const Results& /*never_placed*/) const { return false; }
  bool operator()(const Hinted& /*never_placed*/) const { return false; }
  template <class Op>
  bool operator()(const Op& /*op*/) const {
    return inputs.size() == 1;
  }
};

Operator empty_operator(const Json& name) {
  for (const auto& [op, own] : stored_operators()) {
    if (name == own) return op;
  }
  throw DamagedPin("there is no operator " + name.dump());
}

NodePtr read_operator(const Json& json, const Nodes& earlier, OperatorScope scope) {
  Nodes inputs;
  for (const Json& position : list_at(json, "inputs")) {
    inputs.push_back(element_at(earlier, position, "earlier operator"));
    for (const auto& column : inputs.back()->columns) scope.columns.emplace(column.id, column.type);
  }
  Operator op = empty_operator(json.at("op"));
  MemberReader reader(json, scope);
  std::visit([&](auto& own) { members(reader, own); }, op);
  reader.finish({"op", "about", "inputs", "output", "estimate"});
  require(std::visit(Consistency{inputs}, op), "its members and its inputs do not fit each other");

  ColumnTypes available;
  for (const auto& column : available_columns(op, inputs)) available.emplace(column.id, column.type);
  std::vector<Column> columns;
  for (const Json& column : list_at(json, "output")) columns.push_back(known_column(column, available));
  return make_node(std::move(op), std::move(inputs), std::move(columns));
}

}  // namespace

Nodes read_operators(const Json& list, const ProgramParts& parts, const Json& constants) {
  require(list.is_array() && !list.empty(), "it has no operators");
  Nodes nodes;
  for (const Json& json : list) {
    try {
      nodes.push_back(read_operator(json, nodes, {parts, constants}));
    } catch (const DamagedPin& error) {
      throw DamagedPin(fmt::format("operator {}: {}", nodes.size(), error.what()));
    }
  }
  try {
    validate(nodes.back());
  } catch (const InternalError&) {
    throw DamagedPin("an operator reads a column that its inputs do not give");
  }
  return nodes;
}

}  // namespace dalang::pinning
