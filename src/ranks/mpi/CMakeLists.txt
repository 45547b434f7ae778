# libyoke_mpi, which libyoke loads only under a launcher.
if(YOKE_MPI)
  find_package(MPI 3.0 QUIET COMPONENTS C)
  yoke_note_feature("MPI" "${MPI_C_FOUND}" "libopenmpi-dev and openmpi-bin")
endif()
if(NOT YOKE_MPI OR NOT MPI_C_FOUND)
  target_compile_definitions(yoke_objects PRIVATE YOKE_MPI_LIBRARY="")
  return()
endif()

add_library(yoke_mpi SHARED transport.c ../../base/cores.c ../../base/error.c)
add_library(yoke::mpi ALIAS yoke_mpi)
target_include_directories(yoke_mpi PRIVATE ../..)
target_compile_definitions(yoke_mpi PRIVATE YOKE_VERSION_STRING="${PROJECT_VERSION}")
target_link_libraries(yoke_mpi PUBLIC yoke MPI::MPI_C PRIVATE OpenMP::OpenMP_C)
set_target_properties(yoke_mpi PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH_USE_ORIGIN ON)
yoke_set_flags(yoke_mpi)
target_compile_definitions(yoke_objects PRIVATE YOKE_MPI_LIBRARY="libyoke_mpi.so.0")
add_dependencies(yoke_cli yoke_mpi)
