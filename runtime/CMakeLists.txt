# The library that programs link. It needs only the C library and OpenMP, and is optimised in every
# build type because its speed is the product's.
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB runtime_sources CONFIGURE_DEPENDS *.c)
add_library(heddle_runtime STATIC ${runtime_sources})
set_target_properties(heddle_runtime PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_options(heddle_runtime PRIVATE -O2)
target_include_directories(heddle_runtime PUBLIC .)
target_link_libraries(heddle_runtime PUBLIC OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})

# What CUDA programs link besides: their launches, and the CUDA runtime calls.
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.c)
add_library(heddle_cuda STATIC ${cuda_sources})
set_target_properties(heddle_cuda PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(heddle_cuda PRIVATE -O2)
target_include_directories(heddle_cuda PRIVATE cuda/include)
target_link_libraries(heddle_cuda PUBLIC heddle_runtime)
