# Puts files into a library. Run as a script, it writes the source for one archive.

# Gives `target` the function `std::string_view name()` in `namespace`: a zip of the files in `folder` that match.
function(dalang_embed_zip target namespace name folder pattern)
  set(folder ${PROJECT_SOURCE_DIR}/${folder})
  set(stem ${PROJECT_BINARY_DIR}/embedded/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/embedded)
  file(GLOB members CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${pattern})
  list(TRANSFORM members PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  add_custom_command(
    OUTPUT ${stem}.cpp
    COMMAND ${CMAKE_COMMAND} -E tar cf ${stem}.zip --format=zip --mtime=2000-01-01 ${members}
    COMMAND ${CMAKE_COMMAND} -DSTEM=${stem} -DNAMESPACE=${namespace} -DNAME=${name} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${folder}
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.cpp)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${STEM}.zip digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
  file(WRITE ${STEM}.cpp "#include <string_view>
namespace ${NAMESPACE} {
std::string_view ${NAME}() {
  static constexpr char kBytes[] = \"${escapes}\";
  return {kBytes, sizeof kBytes - 1};
}
}
")
endif()
