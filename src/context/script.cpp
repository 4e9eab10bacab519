// Scripts: checking all statements first, and making a job of each.
#include "dalang/script.h"

#include <fmt/format.h>

#include "context/job_state.h"
#include "context/setting_values.h"
#include "dalang/context.h"
#include "dalang/text.h"
#include "program/steps.h"
#include "sql/script.h"
#include "sql/set_statement.h"

namespace dalang {

struct StatementState {
  Context context;
  std::shared_ptr<const Bindings> bindings;
  ScriptPiece piece;
  StatementForm form;
  std::string label;  ///< What errors call it. Empty if it is all of its script.
};

namespace {

void check_time_zone(const std::string& zone, const ContextState& context) {
  // DuckDB's message repeats the name.
  if (zone.find('@') != std::string::npos || zone.find('=') != std::string::npos)
    throw UsageError(fmt::format("time_zone cannot be {}", quoted_if_safe(zone)));
  context.database->connect(zone, {});
}

/// Gives the key the schema's spelling. It tries the value too, where only a job would find it wrong.
void check_setting(SetStatement& set, const ContextState& context) {
  if (!set.key) return;
  if (const auto key = resource_key(*set.key); key && set.value == context.settings.text(*key)) {
    set.value.reset();  // It holds already, as after Settings::read_script().
    return;
  }
  set.key = context.schema.changeable_key(*set.key);
  if (!set.value) return;
  // `prefer` must be among `platforms` only once a job runs, so that they can be set in either order.
  Settings alone;
  alone.set("platforms", "").set("prefer", "").set(*set.key, *set.value);
  const Configuration settings = context.schema.configure({&alone});
  if (set.key == "time_zone") check_time_zone(*set.value, context);
  if (set.key == "platforms" || set.key == "prefer") {
    JobSessions(context, {settings, {}, {}, context.storage()}, {}).platforms();
  }
}

StatementForm checked_form(const std::string& sql, const Arguments& parameters, const ContextState& context,
                           EmbeddedConnection& connection) {
  StatementForm form = read_statement(sql, parameters, connection);
  try {
    if (auto* set = std::get_if<SetStatement>(&form)) check_setting(*set, context);
  } catch (const UsageError& error) {
    const QueryText text(sql);
    throw text.error_without_text(text.tokens()[0].start, error.what());
  }
  return form;
}

void create_view(const StatementState& statement, const CreateViewStatement& create, JobState& job, bool applies) {
  Definitions& definitions = statement.context.state()->definitions;
  if (!definitions.may_create(create)) return;
  SqlView view{create.name, create.columns, statement.context.sql(create.query, *statement.bindings).flow().step};
  auto views = std::make_shared<SqlViews>(job.views());
  (*views)[to_lower(view.name)] = view;
  const StepPtr all_rows = steps::make({.op = "table", .arguments = {{"name", quote_name(view.name)}}});
  job.nest(all_rows, std::move(views), [](JobState& check) { check.fields(); });
  if (applies) definitions.create_view(create, std::move(view));
}

void take_effect(const StatementState& statement, JobState& job, bool applies) {
  Definitions& definitions = statement.context.state()->definitions;
  std::visit(Overloaded{
                 [](const QueryStatement&) {},
                 [&](const CreateViewStatement& create) { create_view(statement, create, job, applies); },
                 [&](const DropViewStatement& drop) { definitions.drop_view(drop, applies); },
                 [&](const SetStatement& set) {
                   if (applies) definitions.set(set);
                 },
             },
             statement.form);
}

class DroppedRows : public ResultReceiver {
 public:
  void receive(const std::vector<Field>& /*fields*/, BatchReader& batches) override {
    while (batches.next()) {
    }
  }
  bool restart() override { return true; }
};

}  // namespace

Settings& Settings::read_script(std::string_view script, const Arguments& parameters) {
  for (const auto& piece : split_script(script)) {
    const auto statement = read_set_statement(QueryText(piece.in_place()), parameters);
    if (!statement) break;
    const auto key = statement->key ? resource_key(*statement->key) : std::nullopt;
    if (key && statement->value) set(*key, *statement->value, fmt::format("SET at line {}", piece.line));
  }
  return *this;
}

const std::string& Statement::text() const { return state_->piece.text; }
size_t Statement::line() const { return state_->piece.line; }
bool Statement::gives_rows() const { return std::holds_alternative<QueryStatement>(state_->form); }

Table Statement::table() const {
  if (!gives_rows()) throw UsageError(fmt::format("the statement at line {} gives no rows. Run its job().", line()));
  return state_->context.sql(state_->piece.in_place(), *state_->bindings);
}

Job Statement::job(const std::optional<Output>& output, const Settings& settings) const {
  const std::shared_ptr<ContextState>& context = state_->context.state();
  JobScope scope = context->definitions.scope(settings);
  if (!gives_rows()) {
    const auto effect = [state = state_](JobState& job, bool applies) { take_effect(*state, job, applies); };
    return Job(std::make_unique<JobState>(context, effect, std::move(scope), state_->label));
  }
  const Sink sink =
      output ? table().to_output(*output) : Sink{table().flow(), [] { return std::make_unique<DroppedRows>(); }};
  return Job(std::make_unique<JobState>(context, std::vector{sink}, std::move(scope), state_->label));
}

std::vector<Statement> Context::statements(std::string_view script, const Bindings& bindings,
                                           const std::stop_token& stop) const {
  // This also checks the bindings.
  const Arguments parameters = steps::parameters_of(*sql("", bindings).flow().step);
  const auto shared_bindings = std::make_shared<const Bindings>(bindings);
  const std::vector<ScriptPiece> pieces = split_script(script);
  const auto connection = state_->database->connect("UTC", stop);
  std::vector<Statement> statements;
  for (const auto& piece : pieces) {
    if (stop.stop_requested()) throw Cancelled();
    StatementState state{*this, shared_bindings, piece};
    if (pieces.size() > 1) {
      state.label = fmt::format("the statement that starts at line {}, column {}", piece.line, piece.column);
    }
    try {
      state.form = checked_form(piece.in_place(), parameters, *state_, *connection);
    } catch (const QueryError& error) {
      // Some of DuckDB's syntax errors have no place.
      if (state.label.empty() || std::string_view(error.what()).find("\nat line ") != std::string_view::npos) throw;
      throw QueryError(fmt::format("{}\nin {}", error.what(), state.label));
    }
    statements.emplace_back(std::make_shared<const StatementState>(std::move(state)));
  }
  return statements;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the state that copies share
void Context::execute(std::string_view script, const Bindings& bindings) {
  for (const Statement& statement : statements(script, bindings)) statement.job().run();
}

}  // namespace dalang
