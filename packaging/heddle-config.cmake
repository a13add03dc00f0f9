# find_package(heddle) gives heddle::heddle, heddle::runtime and heddle_accelerate().
if(NOT TARGET heddle::heddle)
    get_filename_component(heddle_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
    add_executable(heddle::heddle IMPORTED)
    set_target_properties(heddle::heddle PROPERTIES IMPORTED_LOCATION "${heddle_PREFIX}/bin/heddle")
    add_library(heddle::runtime STATIC IMPORTED)
    set_target_properties(heddle::runtime PROPERTIES
        IMPORTED_LOCATION "${heddle_PREFIX}/lib/libheddle_runtime.a"
        INTERFACE_INCLUDE_DIRECTORIES "${heddle_PREFIX}/include"
        INTERFACE_LINK_OPTIONS "-fopenmp;LINKER:--export-dynamic-symbol=heddle_state_v2"
        INTERFACE_LINK_LIBRARIES "m;${CMAKE_DL_LIBS}")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/heddle-accelerate.cmake")
