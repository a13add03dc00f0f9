# The harness keeps what it allocates until it exits, and is not itself under the sanitizers.
add_executable(check-program check_program.c case.c judge.c)
target_include_directories(check-program PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(check-program PRIVATE PkgConfig::TEST_LIBRARIES m)
set_target_properties(check-program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(check-program PRIVATE -fno-sanitize=all)
target_link_options(check-program PRIVATE -fno-sanitize=all)
