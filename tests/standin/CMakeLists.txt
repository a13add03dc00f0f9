# The stand-in CUDA driver. It interprets kernels, so it is optimised in every build type.
file(GLOB standin_sources CONFIGURE_DEPENDS ptx/*.c machine/*.c driver/*.c)
add_library(standin SHARED ${standin_sources})
set_target_properties(standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(standin PRIVATE .)
target_compile_options(standin PRIVATE
    -O2 -fno-semantic-interposition -ffp-contract=off -frounding-math -fno-sanitize=all)
target_link_options(standin PRIVATE
    -fno-sanitize=all -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(standin PRIVATE PkgConfig::TEST_LIBRARIES m)
