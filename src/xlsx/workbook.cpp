#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "xlsx/cell_text.h"
#include "xlsx/sheet_parser.h"

namespace dalang::xlsx {
namespace {

namespace fs = std::filesystem;

/// The parts that a part refers to. Their names are up to the writer.
class Relationships : XmlHandler {
 public:
  struct Target {
    std::string kind;  ///< The last word of its type.
    std::string part;
  };

  Relationships(const Package& package, const fs::path& part) : folder_(part.parent_path()) {
    const std::string list = folder_ / "_rels" / (part.filename().string() + ".rels");
    if (package.has(list)) package.parse(list, *this);
  }

  const Target* by_id(const std::string& id) const { return targets_.contains(id) ? &targets_.at(id) : nullptr; }
  /// Empty if there is none.
  std::string part_of_kind(std::string_view kind) const {
    const auto found = std::ranges::find_if(targets_, [&](const auto& entry) { return entry.second.kind == kind; });
    return found != targets_.end() ? found->second.part : "";
  }

 private:
  void open(std::string_view name, const XmlAttributes& attributes) override {
    if (name != "Relationship") return;
    const std::string_view type = attributes["Type"];
    targets_[std::string(attributes["Id"])] = {std::string(type.substr(type.rfind('/') + 1)),
                                               (folder_ / attributes["Target"]).lexically_normal().relative_path()};
  }

  fs::path folder_;
  std::map<std::string, Target> targets_;
};

class StringsHandler : public XmlHandler {
 public:
  explicit StringsHandler(std::vector<std::string>& strings) : strings_(strings) {}

  void open(std::string_view name, const XmlAttributes& /*attributes*/) override { parts_.open(name); }
  void text(std::string_view piece) override { parts_.text(piece); }
  void close(std::string_view name) override {
    parts_.close(name);
    if (name == "si") strings_.push_back(parts_.take());
  }

 private:
  std::vector<std::string>& strings_;
  StringParts parts_;
};

class StylesHandler : public XmlHandler {
 public:
  void open(std::string_view name, const XmlAttributes& attributes) override {
    // Conditional formats and named styles have elements of the same names.
    if (name == "numFmts" || name == "cellXfs") in_list_ = true;
    if (!in_list_) return;
    int id = 0;
    const std::string_view digits = attributes["numFmtId"];
    std::from_chars(digits.data(), digits.data() + digits.size(), id);
    if (name == "numFmt") own_formats_[id] = shape_of_format(attributes["formatCode"]);
    if (name == "xf") format_ids_.push_back(id);
  }
  void close(std::string_view name) override {
    if (name == "numFmts" || name == "cellXfs") in_list_ = false;
  }

  std::vector<NumberShape> shapes() const {
    std::vector<NumberShape> shapes;
    for (const int id : format_ids_)
      shapes.push_back(own_formats_.contains(id) ? own_formats_.at(id) : shape_of_builtin(id));
    return shapes;
  }

 private:
  bool in_list_ = false;
  std::map<int, NumberShape> own_formats_;
  std::vector<int> format_ids_;
};

std::string main_part(const Package& package) {
  std::string part = Relationships(package, "").part_of_kind("officeDocument");
  if (!part.ends_with(".xml")) package.fail("it is no .xlsx workbook. Save it in that format.");
  return part;
}

class PackagedWorkbook : public Workbook, XmlHandler {
 public:
  explicit PackagedWorkbook(const fs::path& path)
      : package_(path), main_part_(main_part(package_)), relationships_(package_, main_part_) {
    package_.parse(main_part_, *this);
    if (sheets_.empty()) package_.fail("it has no sheet with cells.");
  }

  const std::vector<SheetEntry>& sheets() const override { return sheets_; }

  std::unique_ptr<SheetReader> read(size_t sheet) override {
    if (!std::exchange(has_shared_parts_, true)) read_shared_parts();
    return read_sheet(package_, sheet_parts_.at(sheet), shared_);
  }

 private:
  void open(std::string_view name, const XmlAttributes& attributes) override {
    // An extension has a second workbookPr, which says nothing of dates.
    if (name == "workbookPr" && attributes.is_true("date1904")) shared_.counts_from_1904 = true;
    if (name == "calcPr") shared_.wants_computing = attributes.is_true("fullCalcOnLoad");
    if (name != "sheet") return;
    const auto* target = relationships_.by_id(std::string(attributes["id"]));
    const bool hidden = !attributes["state"].empty() && attributes["state"] != "visible";
    if (target == nullptr && !hidden) package_.fail_as_damaged("a sheet is missing");
    if (target == nullptr || target->kind != "worksheet") return;
    sheets_.push_back({unescaped(std::string(attributes["name"])), hidden});
    sheet_parts_.push_back(target->part);
  }

  void read_shared_parts() {
    if (const std::string part = relationships_.part_of_kind("sharedStrings"); package_.has(part)) {
      StringsHandler handler(shared_.strings);
      package_.parse(part, handler);
    }
    if (const std::string part = relationships_.part_of_kind("styles"); !part.empty()) {
      StylesHandler handler;
      package_.parse(part, handler);
      shared_.styles = handler.shapes();
    }
  }

  Package package_;
  std::string main_part_;
  Relationships relationships_;
  std::vector<SheetEntry> sheets_;
  std::vector<std::string> sheet_parts_;
  SharedParts shared_;
  bool has_shared_parts_ = false;
};

}  // namespace
}  // namespace dalang::xlsx

std::unique_ptr<dalang::Workbook> dalang::Workbook::open(const std::filesystem::path& path) {
  return std::make_unique<xlsx::PackagedWorkbook>(path);
}
