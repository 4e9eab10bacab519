# Libraries for test_loading.py, and a program for test_package.py.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(dalang REQUIRED)
link_libraries(dalang::dalang)
add_library(faulty MODULE faulty.cpp)
# Its containers have another layout.
add_library(faulty_debug MODULE faulty.cpp)
target_compile_definitions(faulty_debug PRIVATE _GLIBCXX_DEBUG)

add_executable(consumer consumer.cpp)
