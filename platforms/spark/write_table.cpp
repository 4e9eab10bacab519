#include "write_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog_table.h"
#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "data_queries.h"
#include "kept.h"
#include "stored_types.h"
#include "types.h"
#include "uploads.h"
#include "write_transaction.h"

namespace dalang::spark {
namespace {

/// Spark's own formats, whose tables it cannot replace in one statement. Delta Lake and Iceberg can.
bool is_built_in(const std::string& provider) {
  static const std::set<std::string> formats = {"parquet", "orc", "json", "csv", "text", "avro", "xml", "hive"};
  return formats.contains(to_lower(provider));
}

/// These formats do not give every value back, such as an empty text or one with blanks around it.
bool is_lossy(const std::string& provider) {
  return std::ranges::count(std::array{"csv", "text", "json", "xml"}, to_lower(provider)) > 0;
}

/// Whether Spark's cast keeps every value.
bool widens(const Type& from, const Type& to) {
  if (stored_type(from) == to || (from == TypeId::Float && to == TypeId::Double)) return true;
  if (!from.is_exact_number() || !to.is_exact_number() || from.scale() > to.scale()) return false;
  const auto fits = [&](Int128 value) {
    const std::optional<Int128> scaled = rescale(value, from.scale(), to.scale());
    return scaled && range_of(to).contains(*scaled);
  };
  return fits(range_of(from).min) && fits(range_of(from).max);
}

class TableWriter final : public Writer {
 public:
  TableWriter(ClusterJob& job, const WriteRequest& request, const std::string& database)
      : job_(job),
        write_(request, join({kKind, database, request.name.text}, "."), stored_type),
        existing_(dynamic_cast<const CatalogTable*>(request.existing.get())),
        transaction_(dynamic_cast<SparkTransaction&>(*job.environment().transaction)),
        database_(database),
        target_(existing_ != nullptr ? existing_->sql() : table_sql(database, request.name.text)) {
    if (!transaction_.serves_one_job()) refuse("Spark has no transactions. Write it outside of BEGIN and COMMIT.");
    if (existing_ != nullptr && existing_->kind == "VIEW") refuse("it is a view.");
    std::visit([&](const auto& what) { check(what); }, write_.what);
  }

  void write(BatchReader& rows) override {
    const std::stop_token& stop = job_.environment().stop;
    if (std::holds_alternative<DropTable>(write_.what)) {
      return transaction_.add(job_.shared_client(), write_.table, {{{"DROP TABLE " + target_}}});
    }
    FragmentInput input{.channel = Channel::stream()};
    for (const Type& type : write_.staged_types()) input.columns.push_back({.type = type});
    store(upload(job_, input, *write_.converted(rows), stop), {stop});
  }

  bool takes(const Fragment& fragment) override {
    const auto is_kept = [&](const StagedColumn& column) {
      return widens(write_.fields[column.field].type, column.target.type);
    };
    return !write_.columns.empty() && std::ranges::all_of(write_.columns, is_kept) &&
           std::ranges::equal(fragment.root->columns, write_.fields, {}, &Column::type, &Field::type);
  }

  void write_relation(const RelationPtr& relation, const Watch& watch) {
    std::vector<std::string> values;
    for (const StagedColumn& column : write_.columns) {
      values.push_back(fmt::format("CAST({} AS {})", numbered_column(column.field), ddl_type(column.target.type)));
    }
    // All errors of the query come now, and the rows may be those of the table itself.
    store(job_.client().checkpoint(select_from(job_, numbered_items(values), relation), watch), watch);
  }

  WriteCounts counts() const override { return counts_; }
  std::string table() const override { return write_.table; }
  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  [[noreturn]] void refuse(std::string_view problem) const { refuse_write(write_.table, problem); }

  void check(const CreateRows& create) {
    if (!create.primary_key.empty() || !create.not_null.empty()) {
      refuse("Spark's tables have no primary keys, and do not keep NOT NULL.");
    }
    if (std::ranges::any_of(create.lengths, [](const auto& each) { return each.second > 0; })) {
      warnings_.push_back(printable(write_.table) + " does not keep the lengths of its text columns.");
    }
    if (existing_ == nullptr) return;
    check_format();
    if (is_built_in(existing_->provider) && existing_->kind != "MANAGED") {
      refuse("it is an external table, which Spark cannot replace. Drop it first, or use the mode replace.");
    }
    if (!existing_->partition_keys.empty()) warnings_.push_back(printable(write_.table) + " is no longer partitioned.");
  }

  void check(const InsertRows& /*insert*/) const {
    if (!write_.only_adds()) refuse("Spark needs a value for at least one column.");
    check_format();
    for (const StagedColumn& column : write_.columns) {
      const CatalogColumn& own = existing_->columns[*column.position];
      if (!own.is_as_text && !own.has_inner_lengths()) continue;
      refuse(fmt::format("its column {} is {}, which cannot be written. Leave it out.", quote_name(column.target.name),
                         own.declared));
    }
  }

  void check(const UpsertRows& /*upsert*/) const { refuse_row_changes(write_.table); }
  void check(const ChangeRows& /*change*/) const { refuse_row_changes(write_.table); }
  void check(const DropTable& /*drop*/) const {}

  void check_format() const {
    if (!is_lossy(existing_->provider)) return;
    refuse(fmt::format("it is stored as {}, from which not every value reads back the same.", existing_->provider));
  }

  /// A condition on the values that Spark would store as others, or refuse only in mid-write. Empty if there are none.
  std::string misfit(size_t index) const {
    const StagedColumn& column = write_.columns[index];
    const std::string value = numbered_column(index);
    const CatalogColumn* own = is_insert() ? &existing_->columns[*column.position] : nullptr;
    std::vector<std::string> tests;
    if (const size_t length = (own != nullptr ? own->length() : column.length).value_or(0); length > 0) {
      tests.push_back(fmt::format("length({}) > {}", value, length));
    }
    if (own != nullptr && own->is_padded()) tests.push_back(fmt::format("endswith({}, ' ')", value));
    if (own != nullptr && column.target.type == TypeId::Text &&
        existing_->partition_keys.contains(column.target.name)) {
      tests.push_back(value + " IN ('', '__HIVE_DEFAULT_PARTITION__')");
    }
    return join(tests, " OR ");
  }

  int64_t checked_count(const RelationPtr& rows, const std::stop_token& stop) const {
    std::vector<std::string> items = {"count(*)"};
    std::vector<size_t> checked;
    for (size_t i = 0; i < write_.columns.size(); ++i) {
      const std::string test = misfit(i);
      if (test.empty()) continue;
      // The mark tells an empty text from none.
      items.push_back(fmt::format("min(CASE WHEN {} THEN concat('v', {}) END)", test, numbered_column(i)));
      checked.push_back(i);
    }
    if (checked.empty() && counted_rows(*rows)) return *counted_rows(*rows);
    const auto row = small_rows(job_.client(), select_from(job_, join(items, ", "), rows), stop).at(0);
    for (size_t i = 0; i < checked.size(); ++i) {
      if (!row.at(i + 1).empty())
        write_.reject(checked[i], row[i + 1].substr(1), TypeId::Text, declaration(checked[i]));
    }
    return std::stoll(row.at(0));
  }

  std::string declaration(size_t index) const {
    const StagedColumn& column = write_.columns[index];
    if (!is_insert()) return fmt::format("VARCHAR({})", column.length.value_or(0));
    const bool is_key = existing_->partition_keys.contains(column.target.name);
    return existing_->columns[*column.position].declared + (is_key ? ", a partition key" : "");
  }

  /// `rows` have the held types of the write's columns, and can be read again.
  void store(const RelationPtr& rows, const Watch& watch) {
    counts_.inserted = checked_count(rows, watch.stop);
    if (write_.replaces_rows()) {
      counts_.deleted =
          std::stoll(small_rows(job_.client(), "SELECT count(*) FROM " + target_, watch.stop).at(0).at(0));
      job_.client().configure({{"spark.sql.sources.partitionOverwriteMode", "STATIC"}}, watch.stop);
    }
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const StagedColumn& column : write_.columns) {
      names.push_back(spark_name(column.target.name));
      values.push_back(to_natural(numbered_column(values.size()), column.target.type) + " AS " + names.back());
    }
    const std::string view = job_.unique_name();
    const auto filling = [&](const std::string& start) {
      return SparkRelation::Query{fmt::format("{} SELECT {} FROM {}", start, join(values, ", "), view), {{view, rows}}};
    };
    std::vector<CommitStep> steps;
    if (is_insert()) {
      const char* how = write_.replaces_rows() ? "OVERWRITE" : "INTO";
      steps = {{filling(fmt::format("INSERT {} {} ({})", how, target_, join(names, ", ")))}};
    } else if (existing_ == nullptr) {
      steps = {{filling(fmt::format("CREATE TABLE {} AS", target_))}};
    } else if (!is_built_in(existing_->provider)) {
      steps = {{filling(fmt::format("CREATE OR REPLACE TABLE {} USING {} AS", target_, existing_->provider))}};
    } else {
      const std::string fresh = table_sql(database_, job_.unique_name());
      const std::string old = table_sql(database_, job_.unique_name());
      const auto rename = [](const std::string& from, const std::string& to) {
        return fmt::format("ALTER TABLE {} RENAME TO {}", from, to);
      };
      const std::string format = equals_ignoring_case(existing_->provider, "hive") ? "parquet" : existing_->provider;
      steps = {{filling(fmt::format("CREATE TABLE {} USING {} AS", fresh, format)), "DROP TABLE " + fresh},
               {{rename(target_, old)}, rename(old, target_)},
               {{rename(fresh, target_)}},
               {.statement = {"DROP TABLE " + old}, .is_tidying = true}};
    }
    transaction_.add(job_.shared_client(), write_.table, std::move(steps));
  }

  bool is_insert() const { return std::holds_alternative<InsertRows>(write_.what); }

  ClusterJob& job_;
  CheckedWrite write_;
  const CatalogTable* existing_;
  SparkTransaction& transaction_;
  std::string database_;
  std::string target_;
  WriteCounts counts_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::shared_ptr<Writer> open_table_writer(ClusterJob& job, const WriteRequest& request, const std::string& database) {
  return std::make_shared<TableWriter>(job, request, database);
}

void write_table(Writer& writer, const RelationPtr& relation, const Watch& watch) {
  dynamic_cast<TableWriter&>(writer).write_relation(relation, watch);
}

void refuse_row_changes(std::string_view table) {
  refuse_write(table, "rows of Spark's tables cannot be changed or deleted. Use CREATE OR REPLACE TABLE, or INSERT.");
}

}  // namespace dalang::spark
