// The XML parts in the ZIP file that a workbook is. libzip unpacks them and expat parses them.
#pragma once

#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

struct zip;
struct zip_file;
struct XML_ParserStruct;

namespace dalang::xlsx {

class XmlAttributes {
 public:
  explicit XmlAttributes(const char** pairs) : pairs_(pairs) {}
  /// Empty if there is none of that name.
  std::string_view operator[](std::string_view name) const;
  bool is_true(std::string_view name) const { return (*this)[name] == "1" || (*this)[name] == "true"; }

 private:
  const char** pairs_;
};

/// Names come without their prefixes, which also makes the strict and the usual form of the format alike.
class XmlHandler {
 public:
  virtual ~XmlHandler() = default;
  virtual void open(std::string_view name, const XmlAttributes& attributes) = 0;
  virtual void close(std::string_view /*name*/) {}
  virtual void text(std::string_view /*piece*/) {}
};

/// It throws SourceError, naming the file.
class Package {
 public:
  explicit Package(const std::filesystem::path& path);

  bool has(const std::string& part) const;
  void parse(const std::string& part, XmlHandler& handler) const;
  [[noreturn]] void fail(const std::string& reason) const;
  [[noreturn]] void fail_as_damaged(const std::string& detail) const;

 private:
  friend class PartParser;

  std::string name_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

/// Parses a part a block at a time, so that its size does not matter.
class PartParser {
 public:
  PartParser(const Package& package, std::string part, XmlHandler& handler);
  PartParser(const PartParser&) = delete;
  PartParser& operator=(const PartParser&) = delete;

  /// False once the part has ended.
  bool advance();

 private:
  template <class Call>
  static void guarded(void* self, const Call& call);

  const Package& package_;
  std::string part_;
  XmlHandler& handler_;
  std::unique_ptr<zip_file, int (*)(zip_file*)> file_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  std::exception_ptr failure_;
  bool has_ended_ = false;
};

}  // namespace dalang::xlsx
