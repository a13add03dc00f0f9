find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 gio-2.0 isl jansson)

set(llvm_folders /usr/lib/llvm-21 /usr/lib/llvm-20 /usr/lib/llvm-19)
find_path(LIBCLANG_INCLUDE_FOLDER clang-c/Index.h HINTS ${llvm_folders} PATH_SUFFIXES include
    REQUIRED)
find_library(LIBCLANG_LIBRARY clang HINTS ${LIBCLANG_INCLUDE_FOLDER}/../lib REQUIRED)

# Everything but the programs' entry points, so that unit tests can link it. A program loads only
# the libraries that it uses, and isl comes before libclang, whose LLVM may hold another copy.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS *.c)
list(FILTER compiler_sources EXCLUDE REGEX "/driver/(translate_)?main\\.c$")
add_library(heddle_compiler STATIC ${compiler_sources})
target_include_directories(heddle_compiler PUBLIC .)
target_include_directories(heddle_compiler SYSTEM PRIVATE ${LIBCLANG_INCLUDE_FOLDER})
target_link_options(heddle_compiler PUBLIC LINKER:--as-needed)
target_link_libraries(heddle_compiler PUBLIC PkgConfig::LIBRARIES ${LIBCLANG_LIBRARY} m)
