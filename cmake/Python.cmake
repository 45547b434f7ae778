# The Python package. Building it needs no Python, and `PYTHONPATH=build/python` imports it from the build.
set(package ${PROJECT_BINARY_DIR}/python/yoke)
add_library(yoke_python MODULE python/callbacks.c)
target_link_libraries(yoke_python PRIVATE yoke)
set_target_properties(yoke_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${package}> BUILD_RPATH_USE_ORIGIN ON)
yoke_set_flags(yoke_python)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/yoke python/yoke/*.py python/yoke/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/yoke/${module} ${package}/${module} SYMBOLIC)
endforeach()

# A wheel has the libraries and the command in the package's own folder. It cannot hold links.
if(SKBUILD)
  set(natives yoke yoke_cli yoke_python)
  if(TARGET yoke_mpi)
    list(APPEND natives yoke_mpi)
    set_property(TARGET yoke_mpi PROPERTY VERSION)
  endif()
  set_property(TARGET yoke PROPERTY VERSION)
  set_target_properties(${natives} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  # Where NVIDIA's wheels put NVRTC, for CUDA 13 and for 12.
  set_property(TARGET yoke APPEND PROPERTY INSTALL_RPATH
    $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cuda_nvrtc/lib)
  install(TARGETS ${natives} RUNTIME DESTINATION yoke LIBRARY DESTINATION yoke NAMELINK_SKIP)
  install(FILES python/_yoke_command.py DESTINATION .)
endif()
