#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dalang/plan/type.h"

namespace DALANG_API dalang {

class StoredFiles;

struct Index {
  std::vector<size_t> fields;
  bool unique = false;
  bool primary = false;
};

/// A table as a catalog found it. A platform derives from this to keep what it needs to scan it.
struct SourceTable {
  virtual ~SourceTable() = default;

  std::string name;      ///< Qualified, for people.
  std::string platform;  ///< The platform instance that scans it.
  std::vector<Field> fields;
  std::vector<Index> indexes;
  std::vector<size_t> generated;  ///< The fields that its database computes, and that take no value in a write.
  std::shared_ptr<const StoredFiles> stored;  ///< Null unless other platforms can read its files too.
};

using TablePtr = std::shared_ptr<const SourceTable>;

}  // namespace DALANG_API dalang
