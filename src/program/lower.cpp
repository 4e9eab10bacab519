// How many readers a step has shows only once all queries are bound. So each reader first gets a Reuse, and those that
// turn out to be alone are removed at the end.
#include "program/lower.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <unordered_set>

#include "dalang/native/kernel.h"
#include "dalang/plan/column_source.h"
#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "dalang/worker/function.h"
#include "dataflow/text_source.h"
#include "program/convert.h"
#include "program/explain_rows.h"
#include "program/operators.h"
#include "program/plain_operators.h"
#include "program/sources.h"
#include "program/sql_operators.h"
#include "program/statements/action.h"
#include "program/steps.h"
#include "program/survey.h"
#include "program/values.h"
#include "sql/lower_plan.h"
#include "sql/lower_recursion.h"
#include "sql/resolver.h"
#include "sql/script.h"
#include "sql/statement.h"
#include "support/at_exit.h"

namespace dalang {
namespace {

/// A worker's function sees its inputs' names, which are known only now, and which rewrites do not keep.
std::shared_ptr<const CustomOperator> with_input_fields(const std::shared_ptr<const CustomOperator>& op,
                                                        const std::vector<Relation>& inputs) {
  const auto* function = op->find<worker::Function>();
  if (function == nullptr || !function->inputs.empty()) return op;
  auto named = std::make_shared<worker::Function>(*function);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::vector<Field> all = inputs[i].fields();
    std::vector<Field>& read = named->inputs.emplace_back(op->reads.empty() ? all : std::vector<Field>());
    if (op->reads.empty()) continue;
    for (const size_t position : op->reads.at(i)) read.push_back(all.at(position));
  }
  auto copy = std::make_shared<CustomOperator>(*op);
  *std::ranges::find_if(copy->implementations, [&](const auto& each) { return each.get() == function; }) = named;
  return copy;
}

/// How often a loop that may end early is expected to run.
constexpr int64_t kGuardedIterations = 10;

/// Reading a view recurses.
constexpr size_t kDeepestViews = 100;

/// Whether the step has hints that need Hinted nodes around its operators.
bool is_fenced(const Step& step) {
  const bool is_extension = step.custom || step.op == "read_text" || !is_builtin_operator(step.op);
  return !is_extension && (!step.hints.platforms.empty() || step.hints.selectivity);
}

bool is_collection(const Step& step) {
  const auto* kernel = step.custom ? step.custom->find<native::Kernel>() : nullptr;
  return kernel != nullptr &&
         (std::holds_alternative<native::Collection>(kernel->body) || step.custom->find<ColumnSource>() != nullptr);
}

Relation hinted(Relation rows, const Hints& hints) {
  rows.node = make_node(Hinted{hints}, {rows.node});
  return rows;
}

const Relation& with_known_columns(const Relation& rows) {
  if (!rows.columns.empty()) return rows;
  throw QueryError("the columns of a PIVOT without IN depend on the data, so it can only be a job's one result.");
}

class ProgramLowerer {
 public:
  ProgramLowerer(const std::vector<StepPtr>& results, const LoweringTools& tools)
      : tools_(tools),
        facts_(survey(results, tools.plugins)),
        only_result_(results.size() == 1 ? results[0].get() : nullptr) {}

  LoweredProgram lower(const std::vector<StepPtr>& steps) && {
    std::vector<Relation> results;
    for (const auto& step : steps) results.push_back(lowered(*step));
    forget_unread(results);
    for (const auto& cache : program_.unfilled) results.push_back(caches_.at(cache.get()));
    for (const auto& result : results) program_.results.push_back(result.fields());

    Relation top = results.at(0);
    if (results.size() > 1) {
      Results root;
      Nodes inputs;
      for (const auto& result : results) {
        const Relation reader = share(result);
        root.sources.push_back(make_refs(reader.columns));
        inputs.push_back(reader.node);
      }
      top = {make_node(std::move(root), std::move(inputs)), {}};
    }
    top = without_lone_readers(top);
    program_.plan = {order_limited_recursions(top.node), std::move(top.columns), columns_};
    return std::move(program_);
  }

 private:
  struct OpenLoop {
    int64_t id = 0;
    int plan_id = 0;
    std::vector<std::vector<Field>> variables;
    std::set<size_t> read;
  };

  /// DESCRIBE and SHOW lower rows only for their columns, and those rows must not be computed or reported.
  void forget_unread(const std::vector<Relation>& results) {
    if (!program_.fallback_reason && program_.unfilled.empty()) return;
    std::unordered_set<NodePtr> read;
    for (const auto& result : results) {
      for (const auto& node : post_order(result.node)) read.insert(node);
    }
    if (std::ranges::none_of(read, [](const NodePtr& node) { return node->is<RawSql>(); })) {
      program_.fallback_reason.reset();
    }
    std::erase_if(program_.unfilled, [&](const auto& cache) { return !read.contains(caches_.at(cache.get()).node); });
  }

  /// Whether each reader is better off with a source of its own, into which its filters can move.
  bool is_repeated(const Step& step) const {
    return step.op == "table" || step.op == "variable" || step.op == "iteration" || is_collection(step) ||
           facts_.at(&step).cached;
  }

  /// A hint copies its step, and the copy of a sample must not draw again.
  const Step* identity_of(const Step& step) {
    if (!step.custom || !step.custom->is_volatile) return &step;
    return volatile_steps_.try_emplace({step.custom.get(), step.inputs}, &step).first->second;
  }

  Relation lowered(const Step& step) {
    if (is_repeated(step)) return lower_naming_errors(step);
    std::pair<const Step*, std::vector<int>> key{identity_of(step), {}};
    for (const int64_t id : facts_.at(&step).loops) {
      const OpenLoop* loop = open_loop(id);
      key.second.push_back(loop != nullptr ? loop->plan_id : 0);
    }
    if (const auto found = done_.find(key); found != done_.end()) return found->second;
    return done_.emplace(std::move(key), lower_naming_errors(step)).first->second;
  }

  Relation share(const Relation& rows) {
    Reuse reuse{.ordered = is_ordered(*rows.node)};
    for (const auto& column : with_known_columns(rows).columns) {
      reuse.columns.push_back({columns_.copy(column), make_ref(column)});
    }
    return whole(*readers_.insert(make_node(std::move(reuse), {rows.node})).first);
  }

  /// A step's input, with columns that no other reader has. It costs nothing if it ends up unused.
  Relation read(const Step& step, size_t index) {
    const Step& input = *step.inputs[index];
    const Relation rows = is_repeated(input) ? lowered(input) : share(lowered(input));
    // A sample's further inputs are no rows of the user's.
    return is_fenced(step) && input.op != "iteration" ? hinted(rows, {}) : rows;
  }

  std::vector<Relation> read_all(const Step& step) {
    std::vector<Relation> inputs;
    while (inputs.size() < step.inputs.size()) inputs.push_back(read(step, inputs.size()));
    return inputs;
  }

  Relation without_lone_readers(const Relation& top) const {
    if (readers_.empty()) return top;
    std::unordered_map<const Node*, int> counts;
    for (const auto& node : post_order(top.node)) {
      if (node->is<Reuse>()) ++counts[node->inputs[0].get()];
    }
    return replace_nodes(top, [&](const NodePtr& old, const Node& node) -> std::optional<Relation> {
      if (!readers_.contains(old) || counts.at(old->inputs[0].get()) > 1) return std::nullopt;
      Relation input{node.inputs[0], {}};
      for (const auto& copy : node.as<Reuse>()->columns) input.columns.push_back(referenced_column(*copy.expr));
      return input;
    });
  }

  Relation lower_naming_errors(const Step& step) {
    try {
      if (!is_fenced(step)) return lower_step(step);
      if (step.op == "loop" || step.op == "variable" || step.op == "iteration" || step.op == "cache") {
        throw QueryError("no platform computes it, so it takes no hints but a name. Hint the operators before it.");
      }
      return hinted(with_known_columns(lower_step(step)), step.hints);
    } catch (const StepError&) {
      throw;
    } catch (const QueryError& error) {
      if (&step == only_result_ && step.inputs.empty() && step.op == "sql" && step.hints.name.empty()) throw;
      throw StepError(step, error);
    }
  }

  Relation lower_step(const Step& step) {
    if (step.custom) {
      const std::vector<Relation> inputs = read_all(step);
      return extension(with_input_fields(step.custom, inputs), inputs, step.hints);
    }
    if (step.op == "sql") return query(step);
    if (step.op == "cache") return cache(step);
    if (step.op == "loop") return loop(step);
    if (step.op == "variable" || step.op == "iteration") return variable(step);
    return step.inputs.empty() && is_builtin_operator(step.op) ? source(step) : apply(step, read_all(step));
  }

  Relation source(const Step& step) {
    const Arguments& arguments = step.arguments;
    if (const auto from = from_clause(step)) return scan(*from);
    if (step.op == "read_text") return extension(detail::text_source(arguments), {}, step.hints);
    return lower_values(declared_fields(arguments, tools_.connection), arguments.list("rows"), columns_);
  }

  CustomOperator make_operator(const Step& step, const std::vector<std::vector<Field>>& inputs) const {
    const OperatorKind& kind = *plugin_operator(step.op, tools_.plugins);
    if (!kind.make_in_session) return kind.make(inputs, step.arguments);
    const auto owner = std::ranges::find_if(tools_.plugins, [&](const Plugin& plugin) {
      return std::ranges::count(plugin.operators, step.op, &OperatorKind::name) > 0;
    });
    return kind.make_in_session(tools_.session(owner->engines.front().kind), inputs, step.arguments);
  }

  Relation apply(const Step& step, const std::vector<Relation>& inputs) {
    if (!is_builtin_operator(step.op)) {
      std::vector<std::vector<Field>> fields;
      for (const auto& input : inputs) fields.push_back(input.fields());
      CustomOperator op = make_operator(step, fields);
      if (op.name.empty()) op.name = step.op;
      return extension(std::make_shared<const CustomOperator>(std::move(op)), inputs, step.hints);
    }
    if (step.op == "cast") return cast(step, inputs[0]);
    if (auto rows = lower_plain(step, inputs, columns_)) return *std::move(rows);
    std::vector<std::string> names;
    while (names.size() < inputs.size()) names.push_back(input_name(names.size()));
    return lower_through_sql(step, inputs, [&](const std::string& text) {
      return bind(step, text, names, {.author = QueryText::Author::Program});
    });
  }

  Relation scan(const std::string& from) {
    if (const auto tokens = tokenize(from); tokens.size() == 1 && tokens[0].kind != Token::Kind::String) {
      const auto view = tools_.views.find(to_lower(tokens[0].text));
      if (view != tools_.views.end()) return read_view(view->second);
    }
    TablePtr& table = tables_[from];
    if (!table) {
      const QueryText text(from, QueryText::Author::Program);
      std::vector<TableReference> references = {whole_reference(text).value()};
      program_.catalogs.merge(resolve_tables(references, text, tools_.catalogs));
      table = references[0].table;
    }
    return whole(scan_table(table, columns_));
  }

  Relation query(const Step& step, bool is_view = false) {
    const std::string text = one_statement(step.arguments.text("text"));
    if (const auto statement = read_explain(QueryText(text))) return explain(step, *statement);
    const auto names = step.inputs.empty() ? std::vector<std::string>() : step.arguments.texts("names");
    return bind(step, text, names, {.is_view = is_view, .origin = step.origin});
  }

  Relation explain(const Step& step, const ExplainStatement& statement) {
    Step explained = step;
    explained.arguments["text"] = statement.query;
    const Report report = report_of(steps::make(std::move(explained)), statement.analyze);
    if (&step == only_result_) program_.explained = report;
    return explain_rows(report, statement.as_json, columns_);
  }

  Report report_of(const StepPtr& statement, bool analyze) const {
    const auto action = read_action(statement, tools_.database, tools_.connection());
    if (!action) return tools_.explain(statement, analyze);
    if (const auto* write = std::get_if<StatementWrite>(&*action)) return tools_.explain_write(*write, analyze);
    return tools_.explain(explained_rows(*action), analyze);
  }

  /// Each reader gets a copy of its own, into which its filters can move.
  Relation read_view(const SqlView& view) {
    const auto first = std::ranges::find(open_views_, view.name);
    if (first != open_views_.end()) {
      throw QueryError(fmt::format("a view cannot read itself: {} reads {}. For a source's table, write source.table.",
                                   printable(join({first, open_views_.end()}, " reads ")), printable(view.name)));
    }
    if (open_views_.size() == kDeepestViews) {
      throw QueryError(fmt::format("views are nested more than {} deep.", kDeepestViews));
    }
    facts_.merge(survey({view.query}, tools_.plugins));
    open_views_.push_back(view.name);
    const AtExit close([&] { open_views_.pop_back(); });
    try {
      return view.with_names(query(*view.query, true));
    } catch (const StepError&) {
      throw;
    } catch (const QueryError& error) {
      throw StepError(fmt::format("in the view \"{}\": {}", printable(view.name), error.what()));
    }
  }

  Relation bind(const Step& step, const std::string& text, const std::vector<std::string>& names, QueryScope scope) {
    scope.columns = &columns_;
    for (size_t i = 0; i < names.size(); ++i) scope.inputs.push_back({names[i], [&, i] { return read(step, i); }});
    for (const auto& [key, view] : tools_.views) {
      scope.inputs.push_back({view.name, [this, &view = view] { return read_view(view); }});
    }
    BoundQuery bound =
        bind_query(text, steps::parameters_of(step), tools_.catalogs, tools_.database, tools_.connection(), scope);
    program_.catalogs.merge(bound.catalogs);
    if (!program_.fallback_reason) program_.fallback_reason = bound.fallback_reason;
    return {bound.plan.root, bound.plan.outputs};
  }

  Relation extension(std::shared_ptr<const CustomOperator> op, const std::vector<Relation>& inputs,
                     const Hints& hints) {
    Nodes nodes;
    std::vector<std::vector<Column>> columns;
    for (const auto& input : inputs) {
      nodes.push_back(input.node);
      columns.push_back(input.columns);
    }
    return whole(make_extension(std::move(op), std::move(nodes), columns, hints, columns_));
  }

  Relation cast(const Step& step, const Relation& input) {
    if (const ElementType* type = step.type) {
      return convert(input, type->fields, type->shape == ElementType::Shape::Named, type->name, columns_);
    }
    std::vector<Field> fields = declared_fields(step.arguments, tools_.connection);
    const bool by_name = step.arguments.contains("names");
    for (size_t i = 0; !by_name && i < std::min(fields.size(), input.columns.size()); ++i) {
      fields[i].name = input.columns[i].name;
    }
    return convert(input, fields, by_name, "the cast", columns_);
  }

  Relation cache(const Step& step) {
    const StepFacts& facts = facts_.at(&step);
    if (facts.cached) return extension(cached_rows(*facts.cached), {}, step.hints);
    if (!step.cache || !facts.loops.empty()) return read(step, 0);
    // Naming a step copies it, so two may have one cache.
    if (const auto found = caches_.find(step.cache.get()); found != caches_.end()) return found->second;
    const Relation rows = read(step, 0);
    program_.unfilled.push_back(step.cache);
    return caches_[step.cache.get()] = rows;
  }

  OpenLoop* open_loop(int64_t id) {
    const auto found = std::ranges::find(loops_, id, &OpenLoop::id);
    return found != loops_.end() ? &*found : nullptr;
  }

  Relation variable(const Step& step) {
    OpenLoop* loop = open_loop(step.arguments.integer("loop"));
    if (loop == nullptr) throw QueryError("a loop's variable is used outside the body of that loop.");
    LoopVariable variable{.loop = loop->plan_id};
    if (step.op == "iteration") {
      variable.kind = LoopVariable::Kind::Iteration;
      variable.columns = {columns_.make("value", TypeId::Int64)};
    } else {
      variable.variable = step.arguments.integer("index");
      if (variable.variable >= loop->variables.size()) {
        throw QueryError(fmt::format("its loop has no variable {}. They count from 0.", variable.variable));
      }
      loop->read.insert(variable.variable);
      for (const auto& field : loop->variables[variable.variable]) {
        variable.columns.push_back(columns_.make(field.name, field.type));
      }
    }
    variable.fields.resize(variable.columns.size());
    std::iota(variable.fields.begin(), variable.fields.end(), size_t{0});
    return whole(make_node(std::move(variable)));
  }

  Relation loop(const Step& step) {
    const Arguments& arguments = step.arguments;
    const size_t count = step.inputs.size() / 2;
    std::vector<Relation> values;
    std::vector<std::vector<Field>> variables;
    while (values.size() < count) variables.push_back(values.emplace_back(read(step, values.size())).fields());

    Loop loop{.id = columns_.make_loop_id()};
    if (arguments.contains("iterations")) loop.iterations = arguments.integer("iterations");
    if (arguments.contains("guard")) loop.guard = arguments.integer("guard");
    const int64_t most = loop.iterations.value_or(kGuardedIterations);
    loop.expected_iterations = static_cast<double>(loop.guard ? std::min(most, kGuardedIterations) : most);

    loops_.push_front({arguments.integer("id"), loop.id, variables, {0}});
    while (values.size() < 2 * count) values.push_back(read(step, values.size()));
    const std::set<size_t> used = std::move(loops_.front().read);
    loops_.pop_front();

    for (size_t i = 0; i < count; ++i) {
      Relation& next = values[count + i];
      if (loop.guard == i && !used.contains(i)) {
        values[i].columns.clear();
        next.columns.clear();
      } else {
        const std::string name = count == 1 ? "the loop's variable" : fmt::format("the loop's variable {}", i);
        next = convert(next, variables[i], false, name + " " + list_columns(variables[i]), columns_);
      }
    }
    Nodes inputs;
    for (const auto& value : values) {
      loop.sources.push_back(make_refs(value.columns));
      inputs.push_back(value.node);
    }
    for (const auto& column : values[0].columns) loop.columns.push_back(columns_.copy(column));
    return whole(make_node(std::move(loop), std::move(inputs)));
  }

  const LoweringTools& tools_;
  std::unordered_map<const Step*, StepFacts> facts_;
  const Step* only_result_;  ///< Null if there are several.
  LoweredProgram program_;
  ColumnFactory columns_;
  /// By step, and by the lowerings of the loops that it depends on.
  std::map<std::pair<const Step*, std::vector<int>>, Relation> done_;
  std::map<std::pair<const CustomOperator*, std::vector<StepPtr>>, const Step*> volatile_steps_;
  std::unordered_set<NodePtr> readers_;  ///< What share() made.
  std::map<std::string, TablePtr> tables_;
  std::map<const Cache*, Relation> caches_;
  std::vector<std::string> open_views_;  ///< Outermost first.
  std::deque<OpenLoop> loops_;           ///< Innermost first.
};

}  // namespace

LoweredProgram lower_program(const std::vector<StepPtr>& results, const LoweringTools& tools) {
  return ProgramLowerer(results, tools).lower(results);
}

}  // namespace dalang
