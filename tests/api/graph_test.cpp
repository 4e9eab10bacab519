#include "dalang/graph.h"

#include "dalang/dalang.h"
#include "support.h"

namespace dalang::test {
namespace {

using Numbers = Dataset<int64_t>;

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

Sink discard(const Table& rows) { return rows.to_file("/dev/null", Format::Csv); }

std::string fault_of(const Graph& graph) {
  return message_of<UsageError>([&] { graph.sinks(); });
}

TEST(Graph, CountsWords) {
  const TempFolder folder;
  const std::string path = folder.write("book.txt", "to be or\nnot to be\n");
  const std::filesystem::path out = folder / "counts.csv";
  const Context context;

  dalang::Graph graph(context);
  auto lines = graph.add("read_text", {{"path", path}});
  const auto to_words = [](const dalang::Dataset<std::string>& in) { return in.flat_map(words_of); };
  auto words = graph.add(to_words, {.name = "split"});
  auto counts = graph.add("aggregate", {{"groups", std::vector{"value"}}, {"aggregates", std::vector{"count(*)"}}});
  auto file = graph.add([&](const dalang::Table& in) { return in.to_file(out); });
  graph.connect(lines, words);
  graph.connect(words, counts);
  graph.connect(counts, file);
  context.job(graph.sinks()).run();

  using Count = std::pair<std::string, int64_t>;
  EXPECT_EQ(sorted(context.read_csv(out).collect<Count>()),
            (std::vector<Count>{{"be", 2}, {"not", 1}, {"or", 1}, {"to", 2}}));
  EXPECT_TRUE(has(graph.table(counts).explain(), "split"));
}

TEST(Graph, IsWiredInAnyOrderAndSharesWork) {
  const Context context;
  std::atomic<int> calls = 0;
  std::vector<int64_t> all;
  std::vector<int64_t> rest;
  Graph graph(context);
  const auto to_rest = graph.add([&](const Numbers& in) { return in.to_vector(rest); });
  const auto to_all = graph.add([&](Numbers&& in) { return in.to_vector(all); });
  const auto difference = graph.add([](const Numbers& left, const Numbers& right) { return left.difference(right); });
  const auto tenfold = graph.add([&](const Numbers& in) {
    return in.map([&](int64_t n) {
      ++calls;
      return 10 * n;
    });
  });
  graph.connect(difference, to_rest);
  graph.connect(graph.add(context.sql("SELECT 20")), difference, 1);
  graph.connect(tenfold, difference, 0);
  graph.connect(tenfold, to_all);
  graph.connect(graph.add(context.collection<int64_t>({1, 2, 3})), tenfold);
  context.job(graph.sinks()).run();
  EXPECT_EQ(all, (std::vector<int64_t>{10, 20, 30}));
  EXPECT_EQ(sorted(rest), (std::vector<int64_t>{10, 30}));
  EXPECT_EQ(calls, 3);
}

TEST(Graph, OfNamedOperatorsIsAJsonPlan) {
  const Context context;
  Graph graph(context);
  const auto one = graph.add("sql", {{"text", "SELECT 1"}}, {.name = "one"});
  const auto both = graph.add("union");
  graph.connect(one, both, 1);
  graph.connect(one, both, 0);
  graph.connect(both, graph.add(discard));
  EXPECT_TRUE(has(plan_json(graph.sinks()), R"("op": "union", "inputs": ["one", "one"])"));
}

TEST(Graph, RefusesAWrongConnection) {
  const Context context;
  Graph graph(context);
  const auto numbers = graph.add(context.collection<int64_t>({1}), {.name = "numbers"});
  const auto texts = graph.add([](const Dataset<std::string>& in) { return in; }, {.name = "texts"});
  const auto sink = graph.add(discard);
  const auto fault = [&](Graph::Vertex from, Graph::Vertex to, size_t input) {
    return message_of<UsageError>([&] { graph.connect(from, to, input); });
  };
  EXPECT_TRUE(has(fault(numbers, texts, 0), "vertex \"texts\": its input 0 takes elements of"));
  EXPECT_TRUE(has(fault(numbers, sink, 1), "vertex 3: it has no input 1"));
  EXPECT_TRUE(has(fault(texts, numbers, 0), "vertex \"numbers\": it has no input 0"));
  EXPECT_TRUE(has(fault(sink, texts, 0), "vertex 3: it is a sink"));
  EXPECT_TRUE(has(fault(Graph(context).add("count"), sink, 0), "another graph"));
  graph.connect(numbers, sink);
  EXPECT_TRUE(has(fault(texts, sink, 0), "connected already, to vertex \"numbers\""));
  EXPECT_TRUE(has(fault_of(graph), "vertex \"texts\": its input 0 is not connected"));
  graph.connect(texts, texts);
  EXPECT_TRUE(has(fault_of(graph), "vertex \"texts\" reads vertex \"texts\""));
}

TEST(Graph, RefusesAWrongVertex) {
  const Context context;
  Graph graph(context);
  const auto one = graph.add(context.sql("SELECT 1"));
  EXPECT_TRUE(has(fault_of(graph), "no sink"));
  const auto both = graph.add("intersect");
  EXPECT_TRUE(has(fault_of(graph), "vertex 2 (intersect): it takes 2 inputs, not 0"));
  graph.connect(one, both, 1);
  EXPECT_TRUE(has(fault_of(graph), "vertex 2 (intersect): its input 0 is not connected"));
  graph.connect(graph.add(Context().sql("SELECT 1")), both, 0);
  EXPECT_TRUE(has(fault_of(graph), "vertex 3: its rows belong to another context"));
}

TEST(Graph, NamesTheVertexWhoseTableDoesNotFit) {
  const Context context;
  Graph graph(context);
  const auto total = graph.add([](const Numbers& in) { return discard(in.as_table()); }, {.name = "total"});
  graph.connect(graph.add("sql", {{"text", "SELECT 'one'"}}), total);
  EXPECT_TRUE(has(message_of<QueryError>([&] { context.job(graph.sinks()).run(); }), "input 0 of total"));
}

}  // namespace
}  // namespace dalang::test
