find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 gio-2.0 isl jansson)

# Everything but main, so that unit tests can link it.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS *.c)
list(FILTER compiler_sources EXCLUDE REGEX "/driver/main\\.c$")
add_library(heddle_compiler STATIC ${compiler_sources})
target_include_directories(heddle_compiler PUBLIC .)
target_link_libraries(heddle_compiler PUBLIC PkgConfig::LIBRARIES m)
