#include "sql/set_statement.h"

#include <fmt/format.h>

#include "dalang/plan/operators.h"
#include "dalang/text.h"
#include "sql/parameters.h"
#include "sql/token_reader.h"

namespace dalang {
namespace {

constexpr const char* kTimeZone = "time_zone";

/// A list has commas, as in all settings.
std::string setting_text(const Argument& value) {
  const auto of_list = [](const Argument::List& list) {
    std::vector<std::string> items;
    for (const auto& item : list) items.push_back(setting_text(item));
    return join(items, ",");
  };
  return std::visit(Overloaded{[](std::nullptr_t) { return std::string(); }, of_list,
                               [](const Argument::Typed& typed) { return typed.text; },
                               [](const auto& plain) { return fmt::to_string(plain); }},
                    value.value());
}

class SetReader {
 public:
  SetReader(const QueryText& text, const Arguments& parameters) : text_(text), reader_(text), parameters_(parameters) {}

  std::optional<SetStatement> read() {
    const bool resets = reader_.accept({"reset"});
    if (!resets && !reader_.accept({"set"})) return std::nullopt;
    SetStatement set;
    if (!resets || !reader_.accept({"all"})) set.key = key();
    if (!resets) set.value = value(set.key == kTimeZone);
    if (reader_.peek() != nullptr) {
      fail(resets ? "RESET takes one key, or ALL." : "SET takes a plain value, and no expression. Put it in quotes.");
    }
    return set;
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw text_.error_without_text(reader_.offset(), message);
  }

  std::string key() {
    // A context is one session, so these scopes are the same.
    if (!reader_.accept({"session"})) reader_.accept({"global"});
    if (reader_.accept({"local"})) fail("a setting outlasts a transaction, so write SET without LOCAL.");
    if (reader_.accept({"variable"})) fail("there are no variables. Write $NAME, and give --param NAME=VALUE.");
    if (reader_.accept({"time", "zone"})) return kTimeZone;
    const std::string key = join(reader_.dotted_name(), ".");
    if (key.empty()) fail("the key of a setting must come here.");
    return equals_ignoring_case(key, "TimeZone") ? kTimeZone : key;
  }

  std::optional<std::string> value(bool is_zone) {
    if (!reader_.accept('=') && !reader_.accept({"to"}) && !is_zone) fail("\"=\" or TO must follow the key.");
    if (reader_.accept({"default"}) || (is_zone && reader_.accept({"local"}))) return std::nullopt;
    const bool bracketed = reader_.accept('[');
    if (bracketed && reader_.accept(']')) return "";
    std::vector<std::string> items;
    do {
      items.push_back(item());
    } while (reader_.accept(','));
    if (bracketed && !reader_.accept(']')) fail("the list must end with \"]\".");
    return join(items, ",");
  }

  std::string item() {
    const bool is_negative = reader_.accept('-');
    const Token* token = reader_.peek();
    if (token == nullptr || token->kind == Token::Kind::Symbol) fail("a value must come here.");
    if (token->kind != Token::Kind::Parameter) return (is_negative ? "-" : "") + join(reader_.dotted_name(), ".");
    const Argument* value = find_parameter(parameters_, token->text);
    if (value == nullptr) {
      fail(fmt::format("the parameter ${0} has no value: give it with --param {0}=VALUE.", token->text));
    }
    reader_.take();
    return (is_negative ? "-" : "") + setting_text(*value);
  }

  const QueryText& text_;
  TokenReader reader_;
  const Arguments& parameters_;
};

}  // namespace

std::optional<SetStatement> read_set_statement(const QueryText& text, const Arguments& parameters) {
  return SetReader(text, parameters).read();
}

}  // namespace dalang
