# A user's project, which takes Heddle from an installation or from a git URL.
cmake_minimum_required(VERSION 3.20)
project(user C)

if(HEDDLE_URL)
    include(FetchContent)
    FetchContent_Declare(heddle GIT_REPOSITORY ${HEDDLE_URL} GIT_TAG ${HEDDLE_COMMIT})
    FetchContent_MakeAvailable(heddle)
else()
    find_package(heddle 0.1 REQUIRED)
endif()

add_library(loops STATIC scale.c)
heddle_accelerate(loops --fp=strict)
add_executable(program main.c)
target_link_libraries(program loops)
