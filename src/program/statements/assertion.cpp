#include "program/statements/assertion.h"

#include <fmt/format.h>

#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "sql/statement.h"

namespace dalang {
namespace {

constexpr size_t kShownRows = 10;
constexpr size_t kShownCellBytes = 60;
constexpr size_t kShownConditionBytes = 200;

std::string cut(std::string text, size_t bytes) {
  if (text.size() <= bytes) return text;
  text.resize(bytes);
  while (!is_utf8(text)) text.pop_back();
  return text + "...";
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], utf8_length(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += "  " + row[i] + std::string(widths[i] - utf8_length(row[i]), ' ');
    text += "\n" + line.substr(0, line.find_last_not_of(' ') + 1);
  }
  return text;
}

/// Takes rows of text, and fails if there is one.
class NoRows final : public ResultReceiver {
 public:
  explicit NoRows(std::string failure) : failure_(std::move(failure)) {}

  void receive(const std::vector<Field>& fields, BatchReader& batches) override {
    std::vector<std::vector<std::string>> shown(1);
    for (const Field& field : fields) shown[0].push_back(cut(printable(field.name), kShownCellBytes));
    size_t count = 0;
    while (const auto batch = batches.next()) {
      count += batch->rows();
      for (int64_t row = 0; row < batch->rows() && shown.size() <= kShownRows; ++row) {
        auto& cells = shown.emplace_back();
        for (size_t i = 0; i < fields.size(); ++i) {
          const ColumnView column(batch->column(i));
          cells.push_back(column.is_null(row) ? "NULL" : cut(printable(column.bytes(row)), kShownCellBytes));
        }
      }
    }
    if (count == 0) return;
    const std::string which = count > kShownRows ? fmt::format(", of which the first {} are", kShownRows) : "";
    throw AssertionFailed(
        fmt::format("{}\n{} offending row{}{}:{}", failure_, count, count == 1 ? "" : "s", which, aligned(shown)));
  }
  bool restart() override { return true; }

 private:
  std::string failure_;
};

/// Takes the value of a condition, and fails unless it is true.
class IsTrue final : public ResultReceiver {
 public:
  IsTrue(std::string failure, SqlPart condition) : failure_(std::move(failure)), condition_(std::move(condition)) {}

  void receive(const std::vector<Field>& fields, BatchReader& batches) override {
    if (fields.size() != 1 || fields[0].type != TypeId::Boolean) {
      condition_.fail(fmt::format("ASSERT needs a condition, and this is {}.", fields.at(0).type.sql()));
    }
    while (const auto batch = batches.next()) {
      const ColumnView values(batch->column(0));
      for (int64_t row = 0; row < batch->rows(); ++row) {
        if (values.is_null(row)) throw AssertionFailed(failure_ + "\nThe condition is NULL.");
        if (!values.boolean(row)) throw AssertionFailed(failure_);
      }
    }
  }
  bool restart() override { return true; }

 private:
  std::string failure_;
  SqlPart condition_;
};

/// The query of `NOT EXISTS (query)`, if that is all of the condition.
std::optional<std::string> offending_rows(SqlPart condition) {
  if (!condition.accept("not exists")) return std::nullopt;
  const auto query = condition.take_group();
  if (!query || query->empty() || !condition.empty()) return std::nullopt;
  // A column of ones would show nothing.
  SqlPart rest = *query;
  const bool has_any_columns = rest.accept("select 1 from") &&
                               !rest.contains({"group", "having", "order", "qualify", "union", "intersect", "except"});
  return has_any_columns ? "SELECT * FROM " + rest.sql() : query->sql();
}

}  // namespace

Assertion read_assertion(const StatementScope& scope, SqlPart rest, EmbeddedConnection& connection) {
  const SqlPart condition = rest.take_until({","});
  if (condition.empty()) condition.fail("ASSERT needs a condition, such as NOT EXISTS (query).");
  std::string message = cut(condition.shown(), kShownConditionBytes);
  if (rest.accept(",")) {
    const Argument given = scope.constant(rest, connection);
    const auto* text = std::get_if<std::string>(&given.value());
    if (text == nullptr) rest.fail("the message must be text.");
    message = printable(*text);
  }
  const std::string failure = "assertion failed: " + message;

  const std::string value = "SELECT (" + condition.sql() + ")";
  query_tree(scope.text_of(value), connection);
  if (const auto rows = offending_rows(condition.unwrapped())) {
    return {scope.step("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (" + *rows + ")"),
            [failure] { return std::make_unique<NoRows>(failure); }};
  }
  return {scope.step(value), [failure, condition] { return std::make_unique<IsTrue>(failure, condition); }};
}

}  // namespace dalang
