# A test is one dropped-in file; docs/testing.md describes each folder. Tests whose file name starts
# with slow_ run only under `make test-all`. Exit status 77 reports a test as skipped.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(TEST_LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 gio-2.0 jansson)

set(test_environment
    "HEDDLE=${PROJECT_BINARY_DIR}/heddle"
    "HEDDLE_BUILD=${PROJECT_BINARY_DIR}"
    "HEDDLE_FATAL=1"
    "HEDDLE_SOURCE=${PROJECT_SOURCE_DIR}"
    "STANDIN_FOLDER=${CMAKE_CURRENT_BINARY_DIR}/standin"
    "POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache/pocl"
    "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/harness/leaks.txt:print_suppressions=0"
    # ASan guesses where the thread-local storage of a loaded library lies, and now and then crashes.
    "ASAN_OPTIONS=intercept_tls_get_addr=0"
    "UBSAN_OPTIONS=print_stacktrace=1"
    # Tests run side by side, so idle OpenMP threads must not spin.
    "OMP_WAIT_POLICY=passive")

function(heddle_add_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "${test_environment}" SKIP_RETURN_CODE 77 TIMEOUT 300)
    if(name MATCHES "/slow_")
        set_tests_properties(${name} PROPERTIES LABELS slow TIMEOUT 14400)
    endif()
endfunction()

# Each C file in FOLDER is a cmocka program. Those in FOLDER/support are linked into all of them.
function(heddle_add_unit_tests folder)
    string(MAKE_C_IDENTIFIER ${folder} prefix)
    set(libraries ${ARGN} PkgConfig::CMOCKA PkgConfig::TEST_LIBRARIES m)
    file(GLOB support CONFIGURE_DEPENDS ${folder}/support/*.c)
    if(support)
        add_library(${prefix}_support STATIC ${support})
        target_include_directories(${prefix}_support PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
        target_link_libraries(${prefix}_support PUBLIC ${libraries})
        list(PREPEND libraries ${prefix}_support)
    endif()
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    foreach(source ${sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${prefix}_${name} ${source})
        target_include_directories(${prefix}_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
        target_link_libraries(${prefix}_${name} PRIVATE ${libraries})
        heddle_add_test(${folder}/${name} ${prefix}_${name})
    endforeach()
endfunction()

# NVIDIA's headers are the oracle for some tests, which skip without them.
find_path(CUDA_INCLUDE_FOLDER cuda.h HINTS /usr/local/cuda/include ENV CUDA_PATH
    PATH_SUFFIXES include)
if(CUDA_INCLUDE_FOLDER)
    include_directories(SYSTEM ${CUDA_INCLUDE_FOLDER})
    add_compile_definitions(HAVE_CUDA_HEADERS)
endif()

heddle_add_unit_tests(unit heddle_compiler)
heddle_add_unit_tests(runtime heddle_runtime)

# Scripts call the host compiler as users do, without the flags that a sanitized runtime needs.
if(NOT HEDDLE_SANITIZE)
    file(GLOB scripts CONFIGURE_DEPENDS cli/*.sh)
    foreach(script ${scripts})
        get_filename_component(name ${script} NAME_WE)
        heddle_add_test(cli/${name} ${CMAKE_CURRENT_SOURCE_DIR}/harness/run-script.sh ${script})
        # They take longest, so they start first.
        set_tests_properties(cli/${name} PROPERTIES COST 10)
    endforeach()
endif()

add_subdirectory(harness)
if(CUDA_INCLUDE_FOLDER)
    add_subdirectory(standin)
endif()
if(CUDA_INCLUDE_FOLDER AND NOT HEDDLE_SANITIZE)
    find_library(NVRTC_FOR_TESTS nvrtc HINTS ${CUDA_INCLUDE_FOLDER}/.. PATH_SUFFIXES lib64 lib
        REQUIRED)
    heddle_add_unit_tests(standin/checks standin ${NVRTC_FOR_TESTS})
endif()

file(GLOB programs CONFIGURE_DEPENDS LIST_DIRECTORIES true programs/*/*)
foreach(program ${programs})
    file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR}/programs ${program})
    string(REGEX REPLACE "\\.[a-z]+$" "" name ${name})
    if(NOT HEDDLE_SANITIZE)
        # PoCL takes seconds to compile a program's kernels, and Oclgrind to interpret them.
        set(choice --slow-targets=opencl,oclgrind)
        if(name MATCHES "^(c|cuda|split)/")
            set(choice --slow-targets=oclgrind)
        elseif(name MATCHES "^first/")
            set(choice "")
        elseif(name MATCHES "^plan/slow_(eliminations|exits|row_pointers)$")
            # These would keep Oclgrind busy for many minutes. plan/pivots shows it their kernels.
            set(choice --targets=cpu,opencl,standin,gpu)
        endif()
        heddle_add_test(programs/${name} check-program ${choice} ${program})
        heddle_add_test(programs/slow_thorough/${name}
            check-program --thorough --targets=cpu,standin ${program})
    elseif(NOT name MATCHES "^(cpu|gpu)/")
        # The sweeps of kernel shapes are left out: instrumenting their code takes minutes.
        list(JOIN HEDDLE_SANITIZER_FLAGS " " flags)
        heddle_add_test(programs/${name}
            check-program --targets=cpu,standin "--flags=${flags} -march=native" ${program})
        if(name MATCHES "^(forms|image|plan)/")
            set_tests_properties(programs/${name} PROPERTIES LABELS slow)
        endif()
    endif()
endforeach()

# A program test passes on the targets that are here. These show the missing ones as skipped.
if(NOT HEDDLE_SANITIZE)
    foreach(target opencl oclgrind standin gpu)
        heddle_add_test(targets/${target}
            check-program --targets=${target} ${CMAKE_CURRENT_SOURCE_DIR}/programs/first/saxpy.c)
    endforeach()
endif()
