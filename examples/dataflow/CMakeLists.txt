# A program of your own, built against the installed package.
cmake_minimum_required(VERSION 3.25)
project(word_count LANGUAGES CXX)

find_package(dalang 0.1 REQUIRED)
add_executable(word_count word_count.cpp)
target_link_libraries(word_count PRIVATE dalang::dalang)
