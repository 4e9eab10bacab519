# The client of Spark Connect. gRPC is slow to load, so it is a module that the platform loads on first use.

find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)

set(connect_folder ${PROJECT_SOURCE_DIR}/platforms/spark/connect)
set(generated_folder ${PROJECT_BINARY_DIR}/generated/spark)
file(MAKE_DIRECTORY ${generated_folder})
add_custom_command(OUTPUT ${generated_folder}/connect.pb.cc ${generated_folder}/connect.pb.h
                   COMMAND protobuf::protoc --proto_path=${connect_folder} --cpp_out=${generated_folder} connect.proto
                   DEPENDS ${connect_folder}/connect.proto)
set_source_files_properties(${generated_folder}/connect.pb.cc PROPERTIES COMPILE_OPTIONS "-w;-O1")

dalang_sources(connect_sources platforms/spark/connect)
add_library(dalang_spark MODULE ${connect_sources} ${generated_folder}/connect.pb.cc)
target_include_directories(dalang_spark SYSTEM PRIVATE ${generated_folder})
# Without it, the headers of gRPC and Abseil call functions that their release builds do not have.
target_compile_definitions(dalang_spark PRIVATE NDEBUG)
target_link_libraries(dalang_spark PRIVATE dalang gRPC::grpc++ protobuf::libprotobuf absl::log_globals ${ZLIB_LIBRARIES})
target_link_options(dalang_spark PRIVATE LINKER:--as-needed)

# Whatever may load one module may load the other.
add_dependencies(dalang_arrow dalang_spark)
install(TARGETS dalang_spark LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES $<TARGET_FILE:dalang_spark> DESTINATION dalang/_bundle/lib COMPONENT wheel EXCLUDE_FROM_ALL)
