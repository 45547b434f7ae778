# How the folders of tests/ add their tests.

# CTest runs as many tests at once as there are slots, which follow this machine's cores. Processes take
# turns on a GPU, so more of them there would gain nothing.
include(ProcessorCount)
ProcessorCount(cores)
if(cores LESS 2)
  set(cores 2)
endif()
math(EXPR slots "${cores} + 2")
set(YOKE_GPU_TESTS_AT_ONCE 10 CACHE STRING "How many tests may use each GPU at a time")
set(CTEST_RESOURCE_SPEC_FILE ${CMAKE_CURRENT_BINARY_DIR}/slots.json)
file(CONFIGURE OUTPUT ${CTEST_RESOURCE_SPEC_FILE} CONTENT [[
{"version": {"major": 1, "minor": 0},
 "local": [{"any": [{"id": "0", "slots": ${slots}}], "gpus": [{"id": "0", "slots": ${YOKE_GPU_TESTS_AT_ONCE}}]}]}
]])
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_LIST_DIR}/FindGpus.cmake)

# `label` is cpu or gpu. Tests on the GPU take longest, so they start first. For such a test GPU 0 is the one
# that CTest gave it, unless it has the argument "all": then it keeps the whole server.
function(yoke_add_test name label program)
  if(TARGET ${program})
    set(program $<TARGET_FILE:${program}>)
  endif()
  if(all IN_LIST ARGN)
    list(PREPEND program env -u CTEST_RESOURCE_GROUP_COUNT)
  elseif(label STREQUAL gpu)
    list(PREPEND program sh ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../examples/ctest/on_given_gpu.sh)
  endif()
  add_test(NAME ${name} COMMAND ${program} ${ARGN})
  # Teams have more threads than a small machine has cores, where spinning would only slow them.
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900 RESOURCE_GROUPS any:1 ENVIRONMENT OMP_WAIT_POLICY=passive)
  if(label STREQUAL gpu)
    set_tests_properties(${name} PROPERTIES RESOURCE_GROUPS any:1,gpus:1 COST 10)
  endif()
endfunction()

# Adds NAME_contexts.gpu: one of so many shards of a C test, with a CUDA context for each partition.
function(yoke_add_contexts_test name shards)
  yoke_add_test(${name}_contexts.gpu gpu ${CMAKE_COMMAND} -E env YOKE_TEST_CHECK=contexts YOKE_TEST_SHARD=1/${shards}
    $<TARGET_FILE:test_${name}> 0 ${ARGN})
  set_tests_properties(${name}_contexts.gpu PROPERTIES COST 20)
endfunction()

function(yoke_add_program name source)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE yoke_harness yoke_objects)
  yoke_set_flags(test_${name})
endfunction()

# The back ends that a file's tests run on, each with its number of shards, as in "cpu=1 gpu=4". The file
# may say so after "ctest:" (see docs/testing.md). Otherwise a script gets a shard for every 8 tests.
function(yoke_read_plan source result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} stated REGEX "ctest: [cg]pu=" LIMIT_COUNT 1)
  file(STRINGS ${source} methods REGEX "^    def test_")
  list(LENGTH methods count)
  math(EXPR shards "1 + ${count} / 8")
  set(${result} "${stated}" PARENT_SCOPE)
  if(NOT stated)
    set(${result} "cpu=${shards} gpu=${shards}" PARENT_SCOPE)
  endif()
endfunction()

# Adds NAME.cpu and NAME.gpu, which run the command with <DEVICE> replaced. Lists them in `suite_tests`.
function(yoke_add_suite name source)
  yoke_read_plan(${source} plan)
  set(labels cpu gpu)
  set(devices cpu 0)
  set(added "")
  foreach(label device IN ZIP_LISTS labels devices)
    if(NOT plan MATCHES "${label}=([1-9][0-9]*)")
      continue()
    endif()
    set(shards ${CMAKE_MATCH_1})
    string(REPLACE <DEVICE> ${device} command "${ARGN}")
    foreach(shard RANGE 1 ${shards})
      set(test ${name}.${label})
      if(shards GREATER 1)
        string(APPEND test .${shard})
      endif()
      yoke_add_test(${test} ${label} ${command})
      list(APPEND added ${test})
      set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT YOKE_TEST_SHARD=${shard}/${shards})
      if(plan MATCHES " alone" AND label STREQUAL gpu)
        set_tests_properties(${test} PROPERTIES RESOURCE_GROUPS any:1,gpus:${YOKE_GPU_TESTS_AT_ONCE} COST 100)
      elseif(shards GREATER 1)
        set_tests_properties(${test} PROPERTIES COST 20)
      endif()
    endforeach()
  endforeach()
  set(suite_tests ${added} PARENT_SCOPE)
endfunction()

# Adds each test_NAME.c, .cu and .py of a room as the suite ROOM_NAME, or as ROOM if the two are the same.
# FOLDER is the current one unless given. EXCEPT lists the NAMEs that the caller adds in its own way.
function(yoke_add_room)
  cmake_parse_arguments(arg "" FOLDER EXCEPT ${ARGN})
  get_filename_component(folder "${arg_FOLDER}" ABSOLUTE)
  get_filename_component(room ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.c ${folder}/test_*.cu ${folder}/test_*.py)
  foreach(source IN LISTS sources)
    string(REGEX REPLACE ".*/test_([^/.]*)[.][a-z]+$" "\\1" name ${source})
    if(name IN_LIST arg_EXCEPT)
      continue()
    elseif(NOT name STREQUAL room)
      set(name ${room}_${name})
    endif()
    if(source MATCHES "[.]c$" OR (source MATCHES "[.]cu$" AND YOKE_HAS_CUDA))
      yoke_add_program(${name} ${source})
      set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${room})
      yoke_add_suite(${name} ${source} test_${name} <DEVICE>)
    elseif(source MATCHES "[.]py$" AND Python3_FOUND)
      yoke_add_suite(${name} ${source} ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
        ${Python3_EXECUTABLE} -B ${source} $<TARGET_FILE:yoke_cli> <DEVICE> ${YOKE_DATA_DIR})
    endif()
  endforeach()
endfunction()

if(NOT TARGET yoke_mpi OR NOT MPIEXEC_EXECUTABLE)
  return()
endif()

# For a test that starts the launcher. Open MPI leaks, and must be told to run as root or on few cores.
function(yoke_allow_launcher name)
  # Launchers that start at once would race to make one folder.
  set(session ${CMAKE_CURRENT_BINARY_DIR}/sessions/${name})
  file(MAKE_DIRECTORY ${session})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_mpi_yield_when_idle=1 ASAN_OPTIONS=detect_leaks=0 YOKE_MPIEXEC=${MPIEXEC_EXECUTABLE}
    OMPI_MCA_orte_tmpdir_base=${session} PRTE_MCA_prte_tmpdir_base=${session}
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
  set_tests_properties(${name} PROPERTIES COST 30)
endfunction()

function(yoke_add_launcher_test name label)
  yoke_add_test(${name} ${label} ${ARGN})
  yoke_allow_launcher(${name})
endfunction()

function(yoke_add_ranks_test name label ranks)
  yoke_add_launcher_test(${name} ${label} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${ARGN})
  # Ranks poll for their many messages, and crawl unless each has a core.
  if(ranks GREATER 1 AND label STREQUAL cpu)
    set_tests_properties(${name} PROPERTIES RESOURCE_GROUPS any:4)
  endif()
endfunction()
