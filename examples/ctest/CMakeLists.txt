# Spreads a project's GPU tests over a server, here two to each of four GPUs:
#   cmake -S examples/ctest -B build-ctest
#   yoke devices --devices 0-3,0-3 --ctest build-ctest/gpus.json
#   ctest --test-dir build-ctest --resource-spec-file gpus.json -j 8
cmake_minimum_required(VERSION 3.25)
project(gpu_tests LANGUAGES NONE)
enable_testing()
find_program(YOKE_PROGRAM yoke REQUIRED)

# To yoke, and to any program that calls its library, "all" means the GPUs that CTest gave to the test.
foreach(preset IN ITEMS heat box)
  add_test(NAME stencil_${preset}
    COMMAND ${YOKE_PROGRAM} stencil --shape 512x512 --init random --preset ${preset} --steps 20 --verify)
  set_tests_properties(stencil_${preset} PROPERTIES RESOURCE_GROUPS gpus:1)
endforeach()

# Two groups get a slot each, on one GPU or on two.
add_test(NAME halves COMMAND ${YOKE_PROGRAM} bfs --generate kron:12 --devices all --verify)
set_tests_properties(halves PROPERTIES RESOURCE_GROUPS 2,gpus:1)

# Any other CUDA program is shown only its GPU. Put your own in place of printenv.
add_test(NAME other_program COMMAND sh ${PROJECT_SOURCE_DIR}/on_given_gpu.sh printenv CUDA_VISIBLE_DEVICES)
set_tests_properties(other_program PROPERTIES RESOURCE_GROUPS gpus:1)
