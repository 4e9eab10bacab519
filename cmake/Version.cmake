# Sets DALANG_VERSION from the header, where plugins find it too.

set(version_header ${CMAKE_CURRENT_LIST_DIR}/../include/dalang/version.h)
file(STRINGS ${version_header} version_line REGEX "^#define DALANG_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" DALANG_VERSION "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
