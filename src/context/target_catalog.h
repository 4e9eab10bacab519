#pragma once

#include "dalang/platform/catalog.h"

namespace dalang {

/// A source's catalog, in which a query can also name the table that it changes, with the identities of its rows.
class TargetCatalog final : public Catalog {
 public:
  /// Any name in this schema means that table.
  static constexpr const char* kIdentifiedSchema = "dalang: the rows to change";

  explicit TargetCatalog(Catalog& source) : source_(source) {}

  void offer(TablePtr identified) { identified_ = std::move(identified); }

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override {
    const auto is_identified = [&](const TableName& name) { return identified_ && name.schema == kIdentifiedSchema; };
    std::vector<TableName> others = names;
    std::erase_if(others, is_identified);
    auto found = others.empty() ? std::vector<std::vector<TablePtr>>() : source_.find(others);
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_identified(names[i])) found.insert(found.begin() + static_cast<std::ptrdiff_t>(i), {identified_});
    }
    return found;
  }
  std::vector<TableName> list() override { return source_.list(); }
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override {
    return source_.statistics(uses);
  }
  std::vector<std::optional<Cardinality>> probe(const std::vector<FilterProbe>& probes) override {
    return source_.probe(probes);
  }

 private:
  Catalog& source_;
  TablePtr identified_;
};

}  // namespace dalang
