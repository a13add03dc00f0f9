# CMake's probes and a parallel build.
# shellcheck source=/dev/null
source "$HEDDLE_SOURCE/tests/cli/support/scale.sh"

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(scale C)
include(CheckFunctionExists)
check_function_exists(no_such_function HAS_NONSENSE)
if(HAS_NONSENSE OR NOT CMAKE_C_COMPILER_ID STREQUAL GNU)
    message(FATAL_ERROR "a probe gave the wrong answer")
endif()
add_library(scale STATIC scale.c)
add_executable(program main.c)
target_link_libraries(program scale)
END
CC=heddle-cc cmake -S . -B build -DCMAKE_BUILD_TYPE=Release >log
cmake --build build -j 2 >log
expect_accelerated build/program
grep -rq scale.h build --include='scale.c.o.d' --include=.ninja_deps
