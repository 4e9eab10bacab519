// Statements that write, from C++, with the examples of docs/writes.md.
#include "dalang/dalang.h"
#include "support.h"

namespace {

using dalang::test::has;
using dalang::test::message_of;
using Kind = dalang::Statement::Kind;
using Numbers = std::vector<int64_t>;

class ScriptWrite : public testing::Test {
 protected:
  Numbers stock() const { return context.sql("SELECT qty FROM shop.stock ORDER BY item").collect<int64_t>(); }

  dalang::test::TempFolder folder;
  dalang::Context context{dalang::Settings().attach(
      "shop", dalang::test::sqlite_database(folder / "shop.db",
                                            "CREATE TABLE stock (item INTEGER PRIMARY KEY, qty INTEGER);"
                                            "INSERT INTO stock VALUES (1, 10), (2, 20)"))};
};

TEST_F(ScriptWrite, RowsOfTheProgramAreASource) {
  const dalang::Table counted = context.sql("SELECT 2 AS item, 25 AS qty");
  counted.write_table({"shop.stock", dalang::WriteMode::Upsert, {"item"}});
  context.execute("DELETE FROM shop.stock WHERE item NOT IN (SELECT item FROM counted)", {{"counted", counted}});
  EXPECT_EQ(stock(), Numbers{25});
}

TEST_F(ScriptWrite, AFailedAssertionUndoesItsTransaction) {
  const auto run = [&] {
    context.execute("BEGIN; TRUNCATE shop.stock; ASSERT EXISTS (FROM shop.stock), 'empty'; END");
  };
  EXPECT_TRUE(has(message_of<dalang::AssertionFailed>(run), "empty"));
  context.execute("UPDATE shop.stock SET qty = qty + $n", {{"n", 1}});
  EXPECT_EQ(stock(), (Numbers{11, 21}));
}

TEST_F(ScriptWrite, StatementsRunAgainAndCommitOnlyAtTheirCommit) {
  const auto statements = context.statements("BEGIN; UPDATE shop.stock SET qty = qty + 1; FROM shop.stock; COMMIT");
  EXPECT_EQ(statements[0].kind(), Kind::Transaction);
  EXPECT_TRUE(statements[1].writes());
  EXPECT_FALSE(statements[2].writes());
  EXPECT_THROW(statements[2].table(), dalang::UsageError);

  statements[1].job().run();
  EXPECT_EQ(stock(), (Numbers{10, 20}));
  for (int run = 0; run < 2; ++run) {
    for (const dalang::Statement& statement : statements) statement.job().run();
  }
  EXPECT_EQ(stock(), (Numbers{12, 22}));
  EXPECT_THROW(statements[1].job().run(), dalang::QueryError);
}

TEST_F(ScriptWrite, APlanKeepsKeysAndOptions) {
  const dalang::Table rows = context.sql("SELECT 2 AS item, 5 AS qty");
  const dalang::Output book{.format = dalang::Format::Xlsx, .path = folder / "a.xlsx", .options = {{"sheet", "Stock"}}};
  const std::string json =
      dalang::plan_json({rows.to_table({"shop.stock", dalang::WriteMode::Upsert, {"qty"}}), rows.to_output(book)});
  EXPECT_TRUE(has(json, R"("mode": "upsert", "keys": ["qty"])"));

  context.execute("DELETE FROM shop.stock WHERE item = 2");
  context.job(context.read_plan(json)).run();
  EXPECT_EQ(stock(), (Numbers{10, 5}));
  EXPECT_EQ(context.read_xlsx(book.path, {{"sheet", "Stock"}}).select("qty").collect<int64_t>(), Numbers{5});
}

TEST_F(ScriptWrite, AWriteIsNoTable) {
  const auto run = [&] { context.sql("DELETE FROM shop.stock").collect<int64_t>(); };
  EXPECT_TRUE(has(message_of<dalang::QueryError>(run), "Context::execute()"));
  EXPECT_EQ(stock(), (Numbers{10, 20}));
}

}  // namespace
