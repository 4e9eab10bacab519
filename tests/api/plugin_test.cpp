// Plugins that are added in code.
#include <dalang/dalang.h>
#include <dalang/native/make_kernel.h>
#include <dalang/platform/plugin.h>

#include "support.h"

namespace dalang::test {
namespace {

using Numbers = std::vector<int64_t>;

/// Computes the Extension's one column from an expression over `input`.
NodePtr define_column(const Node& extension, ExprPtr value, NodePtr input) {
  return make_project({{extension.as<Extension>()->columns[0], std::move(value)}}, std::move(input));
}

ExprPtr operand_of(const Node& extension) { return extension.as<Extension>()->sources[0][0]; }

CustomOperator flip_bits(const std::vector<std::vector<Field>>& inputs, const Arguments& arguments) {
  arguments.allow_only({});
  if (types_of(inputs[0]) != std::vector<Type>{TypeId::Int64}) throw QueryError("it takes one BIGINT column");
  CustomOperator op{.name = "flip_bits", .fields = element_type<int64_t>().fields};
  op.add(native::flat_map_kernel<int64_t, int64_t>([](int64_t number, Emit<int64_t>& emit) { emit(~number); }));
  return op;
}

/// The same, which SQL can also compute.
CustomOperator flip_bits_anywhere(const std::vector<std::vector<Field>>& inputs, const Arguments& arguments) {
  CustomOperator op = flip_bits(inputs, arguments);
  Expansion expansion;
  expansion.expand = [](const NodePtr& node, ColumnFactory& /*columns*/) {
    const ExprPtr flipped = make_call("-", TypeId::Int64, {make_literal(Int128{-1}, TypeId::Int64), operand_of(*node)});
    return define_column(*node, flipped, node->inputs[0]);
  };
  op.add(expansion);
  return op;
}

Mapping cancel_flips() {
  const auto is_flip = [](const Node& node) { return node.is<Extension>() && operator_name(node.op) == "flip_bits"; };
  return {.name = "cancel_flips",
          .pattern = {is_flip, {{is_flip}}},
          .apply = [](const NodePtr& outer, MappingContext& /*context*/) {
            const Node& inner = *outer->inputs[0];
            return Nodes{define_column(*outer, operand_of(inner), inner.inputs[0])};
          }};
}

Plugin bits_plugin() {
  return {
      .name = "bits",
      .operators = {{.name = "flip_bits", .make = flip_bits}, {.name = "flip_anywhere", .make = flip_bits_anywhere}},
      .mappings = {cancel_flips()},
      .settings = {{.key = "bits.width", .kind = SettingSpec::Kind::Count, .default_value = "64", .max = 64}},
      .defaults = {{"time_zone", "Asia/Tokyo"}}};
}

/// The numbers, and who ran what.
std::pair<Numbers, Report> run(const Context& context, const Table& table, const Settings& settings = {}) {
  Numbers numbers;
  Job job = context.job({table.as<int64_t>().to_vector(numbers)}, settings);
  job.run();
  return {sorted(numbers), job.report()};
}

std::string refusal_of(const std::vector<Plugin>& plugins, const Settings& settings = {}) {
  return message_of<UsageError>([&] { const Context context(settings, plugins); });
}

TEST(Plugin, BringsAnOperator) {
  const Context context(Settings(), {bits_plugin()});
  const Table flipped = context.apply("flip_bits", {context.collection<int64_t>({0, 5})});
  EXPECT_EQ(sorted(flipped.collect<int64_t>()), (Numbers{-6, -1}));
  EXPECT_EQ(platforms_of(run(context, flipped).second, "flip_bits"), std::set<std::string>{"native"});

  const auto of_text = [&] { context.apply("flip_bits", {context.sql("SELECT 'a'")}).fields(); };
  EXPECT_TRUE(has(message_of<QueryError>(of_text), "it takes one BIGINT column"));
}

TEST(Plugin, BelongsToOneContext) {
  const Context with(Settings(), {bits_plugin()});
  const Context without;
  EXPECT_THROW(without.apply("flip_bits", {without.sql("SELECT 1::BIGINT")}).fields(), QueryError);
}

TEST(Plugin, AnExpansionTakesItsOperatorToADatabase) {
  const PostgresDatabase pg("CREATE TABLE t AS SELECT generate_series(1, 3)::int8 AS n");
  const Context context(Settings().attach("pg", pg.url()), {bits_plugin()});
  const auto [numbers, report] =
      run(context, context.apply("flip_anywhere", {context.table("t")}), Settings().set("prefer", "pg"));
  EXPECT_EQ(numbers, (Numbers{-4, -3, -2}));
  EXPECT_EQ(platforms_of(report, "project"), std::set<std::string>{"postgres"});
  EXPECT_TRUE(platforms_of(report, "flip_bits").empty());
}

TEST(Plugin, AMappingIsUsedUnlessItIsDisabled) {
  const Context context(Settings(), {bits_plugin()});
  const Table once = context.apply("flip_bits", {context.sql("FROM range(100000)")});
  const Table total = context.sql("SELECT max(value) FROM t", {{"t", context.apply("flip_bits", {once})}});

  const auto [numbers, report] = run(context, total);
  EXPECT_EQ(numbers, Numbers{99'999});
  EXPECT_TRUE(platforms_of(report, "flip_bits").empty());

  const auto [same, plain] = run(context, total, Settings().set("optimizer.disabled_rules", "cancel_flips"));
  EXPECT_EQ(same, numbers);
  EXPECT_EQ(platforms_of(plain, "flip_bits"), std::set<std::string>{"native"});
}

TEST(Plugin, ItsDefaultsLieUnderTheUsersSettings) {
  const auto hour = [](const Settings& settings) {
    return Context(settings, {bits_plugin()})
        .sql("SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')")
        .collect<int64_t>();
  };
  EXPECT_EQ(hour({}), Numbers{9});
  EXPECT_EQ(hour(Settings().set("time_zone", "UTC")), Numbers{0});
}

TEST(Plugin, ItsSettingsAndDefaultsAreChecked) {
  EXPECT_TRUE(has(refusal_of({bits_plugin()}, Settings().set("bits.width", "65")), "from 0 to 64"));
  EXPECT_TRUE(has(refusal_of({{.name = "p", .defaults = {{"thread", "1"}}}}),
                  "the defaults of plugin \"p\": unknown setting \"thread\". Did you mean \"threads\"?"));
  EXPECT_TRUE(
      has(refusal_of({{.name = "p", .defaults = {{"threads", "0"}}}}, Settings().set("threads", "1")), "\"p\""));
  EXPECT_TRUE(has(refusal_of({{.name = "p", .defaults = {{"plugins", "more.so"}}}}), "cannot load others"));
  EXPECT_TRUE(has(refusal_of({{.name = "p", .settings = {{"p.on", SettingSpec::Kind::Flag, "maybe"}}}}),
                  "needs a default that is true or false"));
}

TEST(Plugin, AJobCannotLoadOne) {
  const Context context;
  const auto load = [&] { run(context, context.sql("SELECT 1::BIGINT"), Settings().set("plugins", "more.so")); };
  EXPECT_TRUE(has(message_of<UsageError>(load), "plugins is shared by all jobs"));
}

TEST(Plugin, NamesThatAreTakenOrIncompletePartsAreRefused) {
  const auto attach = [](const std::string&, const std::string&, EmbeddedDatabase&) { return nullptr; };
  const auto make = [](EmbeddedDatabase&) { return nullptr; };
  const std::vector<std::pair<Plugin, std::string>> cases = {
      {{}, "a plugin has no name"},
      {{.name = "bits"}, "two plugins are called \"bits\""},
      {{.name = "p", .operators = {{"flip_bits", 1, flip_bits}}},
       "the operator \"flip_bits\" of plugin \"p\" exists already, in plugin \"bits\""},
      {{.name = "p", .operators = {{"filter", 1, flip_bits}}}, "\"filter\" of plugin \"p\" is built in"},
      {{.name = "p", .operators = {{"nothing"}}}, "has no function"},
      {{.name = "p", .engines = {{"native", make}}}, "the platform \"native\" of plugin \"p\" exists already"},
      {{.name = "p", .engines = {{"postgres", make}}}, "exists already, in plugin \"postgres\""},
      {{.name = "p", .engines = {{"Mine", make}}}, "lower case"},
      {{.name = "p", .sources = {{"sqlite", {"lite:"}, {}, attach}}}, "source kind \"sqlite\" of plugin \"p\" exists"},
      {{.name = "p", .sources = {{"mine", {"sqlite:x"}, {}, attach}}}, "start with \"sqlite:x\", as \"sqlite\" does"},
      {{.name = "p", .sources = {{"mine", {}, {}, attach}}}, "without a scheme, as \"files\" does"},
      {{.name = "p", .sources = {{"mine", {"mine:"}, {{"target"}}, attach}}}, "\"target\" of plugin \"p\" exists"},
      {{.name = "p", .mappings = {cancel_flips()}}, "has the name of another rule"},
      {{.name = "p", .settings = {{"threads"}}}, "the setting \"threads\" of plugin \"p\" exists already"},
      {{.name = "p", .settings = {{"bits_width"}}}, "has the same variable as \"bits.width\""},
  };
  for (const auto& [plugin, message] : cases) EXPECT_TRUE(has(refusal_of({bits_plugin(), plugin}), message));
}

}  // namespace
}  // namespace dalang::test
