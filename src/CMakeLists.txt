pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 gio-2.0 isl jansson)

set(llvm_folders /usr/lib/llvm-21 /usr/lib/llvm-20 /usr/lib/llvm-19)
find_path(LIBCLANG_INCLUDE_FOLDER clang-c/Index.h HINTS ${llvm_folders} PATH_SUFFIXES include
    REQUIRED)
find_library(LIBCLANG_LIBRARY clang HINTS ${LIBCLANG_INCLUDE_FOLDER}/../lib REQUIRED)

# Everything but the programs' entry points, so that unit tests can link it. A program loads only
# the libraries that it uses, and isl comes before libclang, whose LLVM may hold another copy.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS *.c)
list(FILTER compiler_sources EXCLUDE REGEX "/driver/([a-z]+_)?main\\.c$")
add_library(heddle_compiler STATIC ${compiler_sources})
target_include_directories(heddle_compiler PUBLIC . ../runtime)
target_include_directories(heddle_compiler SYSTEM PRIVATE ${LIBCLANG_INCLUDE_FOLDER})
target_link_options(heddle_compiler PUBLIC LINKER:--as-needed)
target_link_libraries(heddle_compiler PUBLIC PkgConfig::LIBRARIES ${LIBCLANG_LIBRARY} heddle_runtime m)

# Texts that the compiler holds, as the elements of arrays.
function(embed_text text name)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${text})
    file(READ ${text} bytes HEX)
    string(REGEX REPLACE ".." "0x\\0," bytes "${bytes}")
    file(CONFIGURE OUTPUT ${name} CONTENT "${bytes}")
endfunction()
embed_text(report/page.css page_style.inc)
embed_text(front/library.in library.inc)
foreach(part cuda opencl common)
    embed_text(cuda/launcher_${part}.in launcher_${part}.inc)
endforeach()
set_property(SOURCE report/page.c front/library.c cuda/launcher.c
    PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_executable(heddle driver/main.c)
target_compile_definitions(heddle PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle PRIVATE heddle_compiler)
add_executable(heddle-devices driver/devices_main.c)
target_link_libraries(heddle-devices PRIVATE heddle_runtime)
add_dependencies(heddle heddle_cuda heddle-devices)
add_executable(heddle-translate driver/translate_main.c)
target_link_libraries(heddle-translate PRIVATE heddle_compiler ${CMAKE_DL_LIBS})
set_target_properties(heddle heddle-devices heddle-translate PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)

# driver/installation.c finds the other parts by these paths, in the build folder and installed.
file(CREATE_LINK heddle ${PROJECT_BINARY_DIR}/heddle-cc SYMBOLIC)
file(CREATE_LINK heddle ${PROJECT_BINARY_DIR}/heddle-c++ SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_BINARY_DIR}/runtime-sources SYMBOLIC)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers)
foreach(name heddle heddle.h)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/runtime/${name} ${PROJECT_BINARY_DIR}/headers/${name}
        SYMBOLIC)
endforeach()

function(heddle_write_pkg_config path libdir includedir)
    configure_file(driver/heddle.pc.in ${path} @ONLY)
endfunction()
heddle_write_pkg_config(${PROJECT_BINARY_DIR}/heddle.pc runtime headers)
heddle_write_pkg_config(installed/heddle.pc .. ../../include)

install(TARGETS heddle RUNTIME DESTINATION bin)
install(FILES ${PROJECT_BINARY_DIR}/heddle-cc ${PROJECT_BINARY_DIR}/heddle-c++ DESTINATION bin)
install(TARGETS heddle-devices heddle-translate RUNTIME DESTINATION libexec/heddle)
install(TARGETS heddle_runtime heddle_cuda ARCHIVE DESTINATION lib)
install(FILES ../runtime/heddle.h DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/installed/heddle.pc DESTINATION lib/pkgconfig)
install(DIRECTORY ../runtime/ DESTINATION share/heddle/runtime PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ../runtime/heddle DESTINATION share/heddle/headers)
install(FILES ../runtime/heddle.h DESTINATION share/heddle/headers)
