#include "write_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "types.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

using Need = WriteTargets::Need;

constexpr int kUInt64Digits = 20;

constexpr std::string_view kSchemas =
    "SELECT nspname, EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = {}::name) "
    "FROM pg_namespace n WHERE {} ORDER BY nspname::text = {} DESC, nspname";

std::optional<Type> stored_type(const Type& type) {
  switch (type.id()) {
    case TypeId::Int8:
    case TypeId::UInt8:
      return TypeId::Int16;
    case TypeId::Null:
    case TypeId::UInt16:
      return TypeId::Int32;
    case TypeId::UInt32:
      return TypeId::Int64;
    case TypeId::Int128:
      return Type::decimal(Type::kMaxDecimalWidth, 0);
    case TypeId::UInt64:
      return Type::decimal(kUInt64Digits, 0);
    case TypeId::Enum:
      return TypeId::Text;
    case TypeId::TimestampS:
    case TypeId::TimestampMs:
    case TypeId::TimestampNs:
      return TypeId::Timestamp;
    case TypeId::List: {
      const auto element = stored_type(type.children()[0]);
      return element && !element->is_nested() ? std::optional(Type::list(*element)) : std::nullopt;
    }
    default:
      return wire_type(type) != nullptr ? std::optional(type) : std::nullopt;
  }
}

WrittenColumn made_for(const StagedColumn& column) {
  return WrittenColumn::made_for(column.target.type, column.length.value_or(0));
}

std::string declaration(const StagedColumn& column) { return made_for(column).declaration; }

/// The server would cut it short.
void check_length(const std::string& table, const std::string& name) {
  if (name.size() <= kMaxNameBytes) return;
  refuse_write(table, fmt::format("the name {} is longer than {} bytes.", quote_name(name), kMaxNameBytes));
}

std::string schema_for(const TableName& name, const Source& source, Pool& pool) {
  const std::string given = join({source.name, name.schema.empty() ? name.text : name.schema + "." + name.text}, ".");
  check_length(given, name.text);
  const std::string condition = name.schema.empty() ? "nspname = current_schema()"
                                                    : "lower(nspname::text) = " + quote_text(to_lower(name.schema));
  const auto results = pool.run(fmt::format(kSchemas, quote_text(name.text), condition, quote_text(name.schema)));
  if (results.at(0).rows() == 0) {
    refuse_write(given, name.schema.empty() ? "the search path has no schema. Name one."
                                            : fmt::format("there is no schema {}.", quote_name(name.schema)));
  }
  if (results[0].flag(0, 1)) refuse_write(given, "an index, a sequence or another object has that name.");
  return std::string(results[0].bytes(0, 0));
}

WritePlan new_table(const WriteRequest& request, const Source& source, Pool& pool) {
  const std::string schema = schema_for(request.name, source, pool);
  WritePlan plan{.write = {request, join({source.name, schema, request.name.text}, "."), stored_type},
                 .table = quote_name(schema) + "." + quote_name(request.name.text)};
  for (const StagedColumn& column : plan.write.columns) {
    check_length(plan.write.table, column.target.name);
    plan.columns.push_back(made_for(column));
  }
  plan.definition = fmt::format("CREATE TABLE {} ({})", plan.table, plan.write.definition(declaration));
  return plan;
}

/// Gives a table the columns of the rows that replace it, and changes no more than that takes.
class Reshaping {
 public:
  explicit Reshaping(WritePlan& plan) : plan_(plan), old_(plan.write.existing->fields) {
    for (const StagedColumn& column : plan.write.columns) positions_.push_back(position_of(column.target.name));
    forget_misplaced_columns();
  }

  void apply() {
    for (size_t position = 0; position < old_.size(); ++position) {
      if (std::ranges::count(positions_, position) == 0) changes_.push_back("DROP " + quote_name(old_[position].name));
    }
    for (size_t i = 0; i < positions_.size(); ++i) {
      plan_.columns.push_back(positions_[i] ? kept(i, *positions_[i]) : added(plan_.write.columns[i]));
    }
    if (const auto key = plan_.write.key_constraint()) changes_.push_back("ADD " + *key);
    if (!changes_.empty()) plan_.definition = fmt::format("ALTER TABLE {} {}", plan_.table, join(changes_, ", "));
  }

 private:
  std::optional<size_t> position_of(const std::string& name) const {
    auto found = std::ranges::find(old_, name, &Field::name);
    const auto is_alike = [&](const Field& field) { return equals_ignoring_case(field.name, name); };
    if (found == old_.end()) found = std::ranges::find_if(old_, is_alike);
    return found != old_.end() ? std::optional<size_t>(found - old_.begin()) : std::nullopt;
  }

  /// A table is altered while it is empty, which one that others refer to may never be.
  bool may_be_altered() const { return plan_.facts.is_owned && !plan_.facts.is_referenced; }

  /// Why a column cannot be changed.
  std::string_view hindrance(std::string_view dependents) const {
    if (!plan_.facts.is_owned) return "the role does not own the table";
    return plan_.facts.is_referenced ? "a foreign key refers to the table" : dependents;
  }

  void warn(const std::string& what) { plan_.warnings.push_back(printable(plan_.write.table + " " + what)); }

  /// The server adds columns only at the end, so one can move only by being dropped. If that would lose anything, all
  /// stay where they are.
  void forget_misplaced_columns() {
    auto misplaced = positions_.begin();
    for (std::optional<size_t> last; misplaced != positions_.end() && *misplaced > last;) last = *misplaced++;
    const auto is_free = [&](std::optional<size_t> position) {
      return !position || (may_be_altered() && plan_.facts.columns[*position].is_bare);
    };
    if (std::all_of(misplaced, positions_.end(), is_free)) return std::fill(misplaced, positions_.end(), std::nullopt);
    warn(fmt::format("keeps the order of its columns, with new ones at the end, because {}. Insert into it by name.",
                     hindrance("one that would have to move has an index, a constraint, a view or the like")));
  }

  WrittenColumn added(const StagedColumn& column) {
    const Field& field = column.target;
    check_length(plan_.write.table, field.name);
    changes_.push_back(
        fmt::format("ADD {} {}{}", quote_name(field.name), declaration(column), field.nullable ? "" : " NOT NULL"));
    return made_for(column);
  }

  WrittenColumn kept(size_t column, size_t position) {
    StagedColumn& staged = plan_.write.columns[column];
    Field& target = staged.target;
    const Field& old = old_[position];
    const WrittenColumn& stored = plan_.facts.columns[position];
    const std::string name = quote_name(old.name);
    if (old.nullable && !target.nullable) changes_.push_back(fmt::format("ALTER {} SET NOT NULL", name));

    const Type& given = plan_.write.fields[column].type;
    const bool keeps_length = !staged.length || staged.length == stored.most_characters().value_or(0);
    const bool is_as_asked = (old.type == target.type || old.type == given) && keeps_length;
    const bool may_fit = list_depth(given) == list_depth(old.type) && converts(innermost(given), innermost(old.type));
    rename(target, old.name);
    if (!is_as_asked && (!may_fit || (may_be_altered() && stored.may_be_retyped))) {
      changes_.push_back(fmt::format("ALTER {} TYPE {} USING NULL", name, declaration(staged)));
      return made_for(staged);
    }
    if (!is_as_asked) {
      warn(fmt::format("keeps its column {} as {} instead of {}, because {}.", name, stored.declaration,
                       declaration(staged), hindrance("a view or another object depends on it")));
    }
    target.type = old.type;
    return stored;
  }

  /// A column keeps its spelling, which others' SQL relies on.
  void rename(Field& target, const std::string& name) {
    std::ranges::replace(std::get<CreateRows>(plan_.write.what).primary_key, target.name, name);
    target.name = name;
  }

  WritePlan& plan_;
  const std::vector<Field>& old_;
  std::vector<std::optional<size_t>> positions_;  ///< For each of the rows' fields, the old column that takes it.
  std::vector<std::string> changes_;
};

Need need_of(const WriteRequest& request) {
  if (const auto* insert = std::get_if<InsertRows>(&request.what); insert != nullptr && !insert->replaces) {
    return Need::Adds;
  }
  const auto* upsert = std::get_if<UpsertRows>(&request.what);
  return upsert != nullptr && upsert->updated.empty() ? Need::AddsNew : Need::Changes;
}

/// COPY would take a value for an identity column where INSERT does not.
void refuse_computed_columns(const WritePlan& plan) {
  for (size_t i = 0; i < plan.columns.size(); ++i) {
    if (!plan.write.stores(i)) continue;
    const bool is_identity = plan.columns[i].is_always_identity && !plan.empties;
    if (!is_identity && !plan.columns[i].is_generated) continue;
    refuse_write(plan.write.table, fmt::format("its column {} is {}, and takes no values. Leave it out.",
                                               quote_name(plan.write.columns[i].target.name),
                                               is_identity ? "GENERATED ALWAYS AS IDENTITY" : "generated"));
  }
}

}  // namespace

WritePlan WritePlan::of(const WriteRequest& request, const Source& source, Pool& pool, WriteTargets& targets) {
  if (!request.existing) return new_table(request, source, pool);
  const PostgresTable& table = as_postgres(*request.existing);
  const TargetFacts& facts = targets.want_lock(table, need_of(request));
  WritePlan plan{.write = {request, "", stored_type}, .table = table.sql, .facts = facts};
  plan.empties = plan.write.replaces_rows();
  if (std::holds_alternative<CreateRows>(request.what)) {
    Reshaping(plan).apply();
  } else {
    for (const StagedColumn& column : plan.write.columns) {
      plan.columns.push_back(column.position ? facts.columns[*column.position] : made_for(column));
    }
  }
  if (plan.empties && !facts.cascades_to.empty()) {
    refuse_write(table.name, fmt::format("replacing its rows would also change those of {}, whose foreign key has an "
                                         "ON DELETE action. Use MERGE or DELETE.",
                                         facts.cascades_to));
  }
  refuse_computed_columns(plan);
  return plan;
}

bool WritePlan::can_copy_directly() const {
  if (!write.only_adds()) return false;
  if (!write.existing) return true;
  // Without a lock the types could change, and binary values would be misread.
  if (facts.has_rules || facts.has_row_security || !facts.may_insert || refills_at_once()) return false;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].needs_server_check(write.columns[i].target.type)) return false;
  }
  return true;
}

}  // namespace dalang::postgres
