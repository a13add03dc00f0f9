# heddle_accelerate(TARGET [OPTION...])
#
# Compiles the target's C and C++ sources through Heddle, with options such as --fp=strict, and
# links the runtime. The project's own compilers stay the host compilers.
function(heddle_accelerate target)
    get_target_property(program heddle::heddle IMPORTED_LOCATION)
    if(NOT program)
        get_target_property(folder heddle::heddle RUNTIME_OUTPUT_DIRECTORY)
        set(program "${folder}/heddle")
        add_dependencies(${target} heddle heddle-translate heddle_runtime)
    endif()
    foreach(language C CXX)
        set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER
            bash "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/heddle-launch.sh" "${program}" ${ARGN} --)
    endforeach()
    # By property, since a target may use only one of target_link_libraries's two signatures.
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES heddle::runtime)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "STATIC|OBJECT")
        set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES heddle::runtime)
    endif()
endfunction()
