// What a change replaces is dropped after the lock, since that may run users' destructors.
#include "context/definitions.h"

#include <fmt/format.h>

#include <utility>

#include "dalang/text.h"

namespace dalang {

JobScope Definitions::scope(const Settings& job) const {
  Settings all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, value] : settings_) all.set(key, value);
  return {schema_.configure({&all, &job}), views_};
}

void Definitions::add_table(NamedRows rows) {
  const std::string key = to_lower(rows.name);
  const std::scoped_lock lock(mutex_);
  if (views_->contains(key)) {
    throw UsageError(fmt::format("\"{}\" is the name of a view. Drop that first.", printable(rows.name)));
  }
  std::swap(tables_[key], rows);
}

StepPtr Definitions::table(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = tables_.find(to_lower(name));
  return found != tables_.end() ? found->second.step : nullptr;
}

std::vector<NamedRows> Definitions::tables() const {
  std::vector<NamedRows> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, rows] : tables_) all.push_back(rows);
  return all;
}

bool Definitions::is_free_for(const CreateViewStatement& create) const {
  using enum CreateViewStatement::IfTaken;
  const std::string key = to_lower(create.name);
  const bool is_table = tables_.contains(key);
  if (!is_table && (!views_->contains(key) || create.if_taken == Replace)) return true;
  if (create.if_taken == Keep) return false;
  const std::string name = printable(create.name);
  throw QueryError(is_table ? fmt::format("\"{}\" is the name of a table from add_table().", name)
                            : fmt::format("the view \"{}\" exists already. Write CREATE OR REPLACE VIEW.", name));
}

bool Definitions::may_create(const CreateViewStatement& create) const {
  const std::scoped_lock lock(mutex_);
  return is_free_for(create);
}

void Definitions::create_view(const CreateViewStatement& create, SqlView view) {
  std::shared_ptr<const SqlViews> replaced;
  const std::scoped_lock lock(mutex_);
  if (!is_free_for(create)) return;
  auto views = std::make_shared<SqlViews>(*views_);
  (*views)[to_lower(create.name)] = std::move(view);
  replaced = std::exchange(views_, std::move(views));
}

void Definitions::drop_view(const DropViewStatement& drop, bool applies) {
  std::shared_ptr<const SqlViews> replaced;
  const std::scoped_lock lock(mutex_);
  auto views = std::make_shared<SqlViews>(*views_);
  if (views->erase(to_lower(drop.name)) == 0 && !drop.if_exists) {
    std::vector<std::string> names;
    for (const auto& [key, view] : *views) names.push_back(view.name);
    throw QueryError(fmt::format("there is no view \"{}\" that CREATE VIEW made.{}", printable(drop.name),
                                 did_you_mean(drop.name, names)));
  }
  if (applies) replaced = std::exchange(views_, std::move(views));
}

void Definitions::set(const SetStatement& set) {
  const std::scoped_lock lock(mutex_);
  if (!set.key) {
    settings_.clear();
  } else if (set.value) {
    settings_[*set.key] = *set.value;
  } else {
    settings_.erase(*set.key);
  }
}

}  // namespace dalang
