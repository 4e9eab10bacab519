#include "context/table_delivery.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"

namespace dalang {
namespace {

constexpr int64_t kLoadBytes = int64_t{48} << 20;

/// A budget that counts against another for as long as it lives.
struct BudgetPart {
  BudgetPart(std::shared_ptr<MemoryBudget> of, int64_t bytes)
      : whole(std::move(of)), taken(whole->reserve(bytes)), budget(bytes) {}

  std::shared_ptr<MemoryBudget> whole;
  MemoryBudget::Reservation taken;
  MemoryBudget budget;
};

std::string action_of(const WriteRequest& request) {
  using Kind = ChangeRows::Action::Kind;
  const auto of_changes = [](const ChangeRows& change) {
    if (change.actions.size() != 1 || change.actions[0].kind == Kind::Insert) return "merge";
    return change.actions[0].kind == Kind::Update ? "update" : "delete";
  };
  return std::visit(Overloaded{
                        [&](const CreateRows&) { return request.existing ? "replace" : "create"; },
                        [](const InsertRows& insert) { return insert.replaces ? "replace" : "insert"; },
                        [](const UpsertRows&) { return "upsert"; },
                        of_changes,
                        [](const DropTable&) { return "drop"; },
                    },
                    request.what);
}

std::string qualified(const std::string& source, const TableName& name) {
  return name.schema.empty() ? source + "." + name.text : join({source, name.schema, name.text}, ".");
}

}  // namespace

Storage load_storage(const Storage& storage) {
  const auto part = std::make_shared<BudgetPart>(storage.budget, std::min(kLoadBytes, storage.budget->limit() / 4));
  return {{part, &part->budget}, storage.directory, storage.spilled_bytes};
}

TableDelivery::TableDelivery(const WriteTarget& target, const JobWrites& writes, const JobSessions& sessions,
                             Storage storage, std::stop_token stop)
    : target_(target),
      session_(sessions.of(*target.source)),
      is_alone_(writes.has_database_to_itself(target)),
      storage_(std::move(storage)),
      stop_(std::move(stop)),
      catalog_(session_.catalog()) {
  table_.existing = find_written_table(session_.catalog(), target.name);
  table_.name = table_.existing ? table_.existing->name : qualified(target.source->name, target.name);
  table_.missing = [this] { return missing_table(); };
  if (!target.write.identifies_rows) return;
  if (!table_.existing) throw missing_table();
  const TablePtr identified = session_.catalog().with_row_identity(table_.existing);
  const auto own_fields = static_cast<std::ptrdiff_t>(table_.existing->fields.size());
  table_.identity.assign(identified->fields.begin() + own_fields, identified->fields.end());
  table_.identified_sql = join(
      {quote_name(target.source->name), quote_name(TargetCatalog::kIdentifiedSchema), quote_name(target.name.text)},
      ".");
  catalog_.offer(identified);
}

QueryError TableDelivery::missing_table() const {
  std::vector<std::string> names;
  for (TableName name : session_.catalog().list()) {
    if (target_.name.schema.empty()) name.schema.clear();
    names.push_back(qualified(target_.source->name, name));
  }
  const std::string hint =
      names.empty() ? " The source has no tables, so check its target." : did_you_mean(table_.name, names);
  return QueryError(fmt::format("there is no table \"{}\".{}", printable(table_.name), hint));
}

void TableDelivery::lend_catalog(std::vector<NamedCatalog>& catalogs) {
  std::ranges::find(catalogs, target_.source->name, &NamedCatalog::name)->catalog = &catalog_;
}

StepPtr TableDelivery::spell(const std::function<Plan(const StepPtr&)>& bind) {
  WrittenTable table = table_;
  table.bind = bind;
  recipe_ = target_.write.recipe(table);
  if (recipe_ && !recipe_->rows) open_writer({});
  return recipe_ ? recipe_->rows : nullptr;
}

void TableDelivery::prepare(const std::vector<Field>& fields) {
  if (!fields.empty()) return open_writer(fields);
  if (table_.existing) session_.catalog().expect_write(table_.existing);
}

void TableDelivery::open_writer(const std::vector<Field>& fields) {
  const WriteRequest request{target_.name, table_.existing, fields, recipe_.value().what(fields)};
  action_ = action_of(request);
  writer_ = session_.catalog().open_writer(request);
}

bool TableDelivery::runs_on_source(const Stage& stage, const LoweredProgram& program) const {
  const auto scans_source = [&](const NodePtr& node) {
    const auto* scan = node->as<Scan>();
    const auto found = program.catalogs.find(scan != nullptr ? scan->table.get() : nullptr);
    return found != program.catalogs.end() && found->second == &catalog_;
  };
  return stage.platform == session_.platform() || std::ranges::any_of(post_order(stage.fragment.root), scans_source);
}

std::string TableDelivery::writing_platform(const std::vector<PlatformChoice>& platforms) const {
  const auto own = std::ranges::find(platforms, session_.platform(), &PlatformChoice::platform);
  if (!writer_ || own == platforms.end() || !own->may_compute) return "";
  return own->preferred || std::ranges::none_of(platforms, &PlatformChoice::preferred) ? own->platform->name() : "";
}

void TableDelivery::route(const PlacedPlan& plan, const LoweredProgram& program, const std::string& writing_platform) {
  const auto uses =
      std::ranges::count_if(plan.stages, [&](const Stage& stage) { return runs_on_source(stage, program); });
  const Stage& last = plan.stages[plan.results[0].stage];
  // A stage that streams into the write could still decline, when the write cannot be taken back.
  const bool starts_last = std::ranges::all_of(last.producers, [&](size_t i) { return plan.stages[i].held; });
  // The executor runs these itself.
  const bool is_computed = !last.fragment.root->is<Held>() && !last.fragment.root->is<Loop>();
  // Reads under another name of the database keep their locks until their session ends.
  const bool is_unhindered = is_alone_ || plan.stages.size() == 1;
  if (last.platform->name() == writing_platform && starts_last && is_computed && is_unhindered &&
      writer_->takes(last.fragment)) {
    route_ = Route::Stage;
  } else {
    route_ = writer_ && is_alone_ && uses == 0 ? Route::Stream : Route::Held;
  }
  in_place_ = route_ == Route::Stage && uses == (runs_on_source(last, program) ? 1 : 0);
}

void TableDelivery::receive(const ResultStream& result) {
  if (route_ == Route::Held) {
    fields_ = result.fields;
    held_ = hold_result(result, load_storage(storage_));
    return;
  }
  if (route_ == Route::Stream) {
    writer_->write(result.reader);
  } else if (result.reader.next()) {
    throw InternalError("a stage gave the rows that it was to write");
  }
  is_written_ = true;
}

void TableDelivery::finish() {
  if (!recipe_ || is_written_) return;
  if (!writer_) open_writer(fields_);
  if (!held_) held_ = std::make_shared<HeldRows>(fields_, storage_);
  writer_->write(*held_->reader(stop_));
  is_written_ = true;
}

std::vector<std::string> TableDelivery::warnings() const {
  return writer_ ? writer_->warnings() : std::vector<std::string>();
}

std::optional<WriteReport> TableDelivery::report() const {
  if (!recipe_) return std::nullopt;
  const WriteCounts counts = is_written_ ? writer_->counts() : WriteCounts();
  return WriteReport{.target = writer_ ? writer_->table() : table_.name,
                     .action = action_,
                     .inserted = counts.inserted,
                     .updated = counts.updated,
                     .deleted = counts.deleted,
                     .in_place = in_place_ || !recipe_->rows};
}

}  // namespace dalang
