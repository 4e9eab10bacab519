#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "dalang/plan/packing.h"
#include "dalang/text.h"
#include "pin/members.h"
#include "pin/operators.h"
#include "pin/values.h"

namespace dalang::pinning {
namespace {

/// Writes the members of one struct, and leaves out those that are empty or false.
class MemberWriter {
 public:
  MemberWriter(const Node& node, const ProgramParts& parts, const Spelling& spelling)
      : node_(node), parts_(parts), spelling_(spelling) {}

  template <class T>
  Json object_of(T item) const {
    MemberWriter writer(node_, parts_, spelling_);
    members(writer, item);
    return std::move(writer.object_);
  }

  template <class T>
  MemberWriter& operator()(const char* key, const T& member) {
    Json json = write(member);
    const bool is_empty = json.empty() || json == false || (json.is_string() && json.get<std::string>().empty());
    if (!is_empty) object_[key] = std::move(json);
    return *this;
  }
  void optional(const char* key, const ExprPtr& expr) {
    if (expr) object_[key] = write(expr);
  }
  void query(const char* key, const std::vector<std::string>& pieces) { object_[key] = constant({{"pieces", pieces}}); }
  void field_names(const char* key, const SourceTable& table, const std::vector<size_t>& fields) {
    for (const size_t field : fields) {
      const std::string& name = table.fields[field].name;
      if (field_named(table, name) != field) {
        throw QueryError(fmt::format("the plan cannot be pinned: the table {} has two columns called \"{}\".",
                                     printable(table.name), printable(name)));
      }
      object_[key].push_back(name);
    }
  }

 private:
  Json constant(Json value) const {
    std::string key = digest(value);
    for (const auto& column : node_.columns) key += fmt::format(" {}", column.id);
    return spelling_.constant(key, std::move(value));
  }

  Json write(const ExprPtr& expr) const {
    if (const auto* ref = expr->as<ColumnRef>()) return spelling_.column(ref->id, ref->name);
    if (expr->as<Literal>() != nullptr) return spelling_.constant(expr.get(), literal_json(*expr));
    Json json = {{"type", type_json(expr->type)}};
    if (const auto* cast = expr->as<Cast>()) {
      json["cast"] = write(expr->args[0]);
      if (cast->null_on_failure) json["try"] = true;
    } else {
      json["call"] = expr->as<Call>()->function;
      json["arguments"] = write(expr->args);
    }
    return json;
  }
  Json write(const Column& column) const {
    return Json::array({spelling_.column(column.id, column.name), type_json(column.type)});
  }
  Json write(const Limit& limit) const { return constant({{"count", write(limit.count)}, {"offset", limit.offset}}); }
  Json write(const TablePtr& table) const {
    if (const auto number = parts_.number_of(*table)) return *number;
    throw QueryError(fmt::format("the plan cannot be pinned: it reads the table {}, which the program does not name.",
                                 printable(table->name)));
  }
  Json write(const std::shared_ptr<const CustomOperator>& function) const {
    const auto found = std::ranges::find(parts_.functions, function);
    if (found != parts_.functions.end()) return found - parts_.functions.begin();
    if (function->find<Packing>() != nullptr) {
      throw QueryError(
          fmt::format("the plan cannot be pinned: it runs {} outside this process, in steps that a plan cannot store. "
                      "Run the job without pinning it, or keep that operator here with a hint for the platform native.",
                      printable(function->name)));
    }
    throw QueryError(fmt::format("the plan cannot be pinned: its operator {} is C++ code that an expansion made.",
                                 printable(function->name)));
  }
  template <class T>
  Json write(const std::optional<T>& item) const {
    return item ? write(*item) : Json();
  }
  template <class T>
  Json write(const std::vector<T>& items) const {
    Json list = Json::array();
    for (const T& item : items) list.push_back(write(item));
    return list;
  }
  template <class T>
  Json write(const T& item) const {
    if constexpr (std::is_enum_v<T>) {
      for (const auto& [value, name] : spellings(item)) {
        if (value == item) return name;
      }
      throw InternalError("pinned plans have no name for a choice of " + operator_name(node_.op));
    } else if constexpr (std::is_floating_point_v<T>) {
      return estimate_json(item);
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return item;
    } else {
      return object_of(item);
    }
  }

  const Node& node_;
  const ProgramParts& parts_;
  const Spelling& spelling_;
  Json object_ = Json::object();
};

std::string_view stored_name(const Operator& op) {
  for (const auto& [kind, name] : stored_operators()) {
    if (kind.index() == op.index()) return name;
  }
  throw InternalError("pinned plans have no form for the operator " + operator_name(op));
}

}  // namespace

std::optional<size_t> ProgramParts::number_of(const SourceTable& table) const {
  const auto found = std::ranges::find_if(
      tables, [&](const TablePtr& other) { return other->name == table.name && other->platform == table.platform; });
  return found != tables.end() ? std::optional<size_t>(found - tables.begin()) : std::nullopt;
}

std::optional<size_t> field_named(const SourceTable& table, const std::string& name) {
  const auto found = std::ranges::find(table.fields, name, &Field::name);
  return found != table.fields.end() ? std::optional<size_t>(found - table.fields.begin()) : std::nullopt;
}

Spelling plain_spelling() {
  return {[](ColumnId id, const std::string& name) -> Json { return fmt::format("{}#{}", name, id); },
          [](const ConstantKey& /*key*/, Json value) { return value; }};
}

void write_operators(const Nodes& nodes, const ProgramParts& parts, const Spelling& spelling,
                     const std::function<void(const NodePtr&, Json)>& take) {
  std::unordered_map<const Node*, size_t> positions;
  for (const auto& node : nodes) {
    const MemberWriter writer(*node, parts, spelling);
    Json json = std::visit([&](const auto& op) { return writer.object_of(op); }, node->op);
    json["op"] = stored_name(node->op);
    for (const auto& input : node->inputs) json["inputs"].push_back(positions.at(input.get()));
    for (const auto& column : node->columns) json["output"].push_back(spelling.column(column.id, column.name));
    positions.emplace(node.get(), positions.size());
    take(node, std::move(json));
  }
}

}  // namespace dalang::pinning
