# What is installed beside the programs, the Debian package, and what other CMake projects see.
include(CMakePackageConfigHelpers)

# A project that takes Heddle by FetchContent gets the same names as from find_package.
add_executable(heddle::heddle ALIAS heddle)
# Link-only, so that the runtime's -fopenmp does not wake the pragmas in the project's own sources.
add_library(heddle_linked_runtime INTERFACE)
target_link_libraries(heddle_linked_runtime INTERFACE $<LINK_ONLY:heddle_runtime>)
target_include_directories(heddle_linked_runtime INTERFACE ${PROJECT_BINARY_DIR}/headers)
target_link_options(heddle_linked_runtime INTERFACE LINKER:--export-dynamic-symbol=heddle_state_v2)
add_library(heddle::runtime ALIAS heddle_linked_runtime)
include(heddle-accelerate.cmake)

write_basic_package_version_file(heddle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES heddle-config.cmake heddle-accelerate.cmake heddle-launch.sh
    ${CMAKE_CURRENT_BINARY_DIR}/heddle-config-version.cmake DESTINATION lib/cmake/heddle)
install(FILES ../runtime/heddle/image.h DESTINATION include/heddle)
install(FILES heddle.1 DESTINATION share/man/man1)
install(FILES completion.sh DESTINATION share/bash-completion/completions RENAME heddle)
install(FILES ../LICENSE DESTINATION share/doc/heddle RENAME copyright)
install(DIRECTORY ../docs/ ../examples DESTINATION share/doc/heddle)

if(is_top_level)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The Heddle authors")
    set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs plain C loops as tuned CPU, OpenCL and CUDA kernels")
    set(CPACK_PACKAGE_DESCRIPTION "A stand-in for cc that finds loop nests and accelerates them.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, libc6-dev, libclang-common-19-dev")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, libopenmpi-dev")
    include(CPack)
endif()
