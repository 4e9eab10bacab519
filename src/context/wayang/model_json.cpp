#include "context/wayang/model_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "context/wayang/java_text.h"
#include "dalang/error.h"

namespace dalang {
namespace {

constexpr int kDeepestNesting = 64;

class ModelParser {
 public:
  ModelParser(std::string_view text, const std::function<std::string(size_t)>& place)
      : size_(text.size()), rest_(text), place_(place) {}

  ModelNode document() {
    ModelNode root = value(0);
    skip_blanks();
    if (!rest_.empty()) fail("the end of the model");
    return root;
  }

 private:
  std::string here() const { return place_(size_ - rest_.size()); }

  [[noreturn]] void fail(std::string_view expected) const {
    throw UsageError(fmt::format("{}: not valid JSON (expected {})", here(), expected));
  }

  void skip_blanks() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (rest_.starts_with("//")) {
        rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
      } else if (rest_.starts_with("/*")) {
        const size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos) fail("a */ after this");
        rest_.remove_prefix(end + 2);
      } else {
        return;
      }
    }
  }

  bool take(char c) {
    skip_blanks();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool at_quote() const { return rest_.starts_with('"') || rest_.starts_with('\''); }

  std::string word() {
    const auto is_part = [](unsigned char c) {
      return std::isalnum(c) != 0 || std::string_view("_$+-.").find(static_cast<char>(c)) != std::string_view::npos;
    };
    std::string word(rest_.begin(), std::ranges::find_if_not(rest_, is_part));
    rest_.remove_prefix(word.size());
    return word;
  }

  void escape(std::string& out) {
    constexpr std::string_view kLetters = "\"'\\/bfnrt";
    constexpr std::string_view kMeanings = "\"'\\/\b\f\n\r\t";
    if (const size_t letter = rest_.size() > 1 ? kLetters.find(rest_[1]) : kLetters.size(); letter < kLetters.size()) {
      out += kMeanings[letter];
      rest_.remove_prefix(2);
    } else if (const auto code = take_unicode_escape(rest_)) {
      append_utf8(*code, out);
    } else {
      fail(R"(an escape, such as \\ for a backslash)");
    }
  }

  std::string quoted() {
    const char quote = rest_.front();
    rest_.remove_prefix(1);
    std::string out;
    while (!rest_.starts_with(quote)) {
      if (rest_.empty() || rest_.front() == '\n') fail("a closing quote");
      if (rest_.front() == '\\') {
        escape(out);
      } else {
        out += rest_.front();
        rest_.remove_prefix(1);
      }
    }
    rest_.remove_prefix(1);
    return out;
  }

  ModelNode member(int depth) {
    skip_blanks();
    std::string key = at_quote() ? quoted() : word();
    if (!take(':')) fail(key.empty() ? "a key" : "a colon");
    ModelNode node = value(depth);
    node.key = std::move(key);
    return node;
  }

  void items(ModelNode& node, char end, int depth) {
    if (depth > kDeepestNesting) fail("less nesting");
    while (!take(end)) {
      node.items.push_back(node.kind == ModelNode::Kind::Object ? member(depth) : value(depth));
      if (!take(',') && !rest_.starts_with(end)) fail(fmt::format("a comma or {}", end));
    }
  }

  ModelNode value(int depth) {
    using enum ModelNode::Kind;
    skip_blanks();
    ModelNode node{.kind = Text, .place = here()};
    if (take('{')) {
      node.kind = Object;
      items(node, '}', depth + 1);
    } else if (take('[')) {
      node.kind = List;
      items(node, ']', depth + 1);
    } else if (at_quote()) {
      node.text = quoted();
    } else {
      const std::string_view start = rest_;
      node.text = word();
      const bool is_number = !node.text.empty() && node.text.find_first_not_of("0123456789+-.eE") == std::string::npos;
      if (node.text == "null") {
        node.kind = Null;
      } else if (!is_number && node.text != "true" && node.text != "false") {
        rest_ = start;
        fail("a value");
      }
    }
    return node;
  }

  size_t size_;
  std::string_view rest_;
  const std::function<std::string(size_t)>& place_;
};

}  // namespace

const ModelNode* ModelNode::find(std::string_view name, Kind expected) const {
  constexpr std::array<std::string_view, 4> kKinds = {"null", "a string", "a list", "an object"};
  if (kind != Kind::Object) reject("expected an object");
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &ModelNode::key);
  if (found == items.rend() || found->kind == Kind::Null) return nullptr;
  if (found->kind != expected) {
    found->reject(fmt::format("\"{}\" must be {}", name, kKinds.at(static_cast<size_t>(expected))));
  }
  return &*found;
}

std::string ModelNode::text_at(std::string_view name) const {
  const ModelNode* member = find(name, Kind::Text);
  return member != nullptr ? member->text : "";
}

const std::vector<ModelNode>& ModelNode::list_at(std::string_view name) const {
  static const std::vector<ModelNode> none;
  const ModelNode* member = find(name, Kind::List);
  return member != nullptr ? member->items : none;
}

std::string ModelNode::required_text(std::string_view name) const {
  std::string value = text_at(name);
  if (value.empty()) reject(fmt::format("this object needs \"{}\"", name));
  return value;
}

void ModelNode::reject(const std::string& message) const { throw UsageError(place + ": " + message); }

ModelNode parse_model_json(std::string_view text, const std::function<std::string(size_t offset)>& place) {
  return ModelParser(text, place).document();
}

}  // namespace dalang
