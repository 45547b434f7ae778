# CTest reads this as it starts, perhaps on another machine than the build's. It puts the GPUs that
# `yoke devices --ctest` finds into the file of slots. Without any, one stands in, so that tests can skip.
get_filename_component(folder ${CTEST_RESOURCE_SPEC_FILE} DIRECTORY)
file(REMOVE ${folder}/gpus.json)
execute_process(COMMAND ${folder}/../yoke devices --devices all --ctest ${folder}/gpus.json
  OUTPUT_QUIET ERROR_QUIET TIMEOUT 120)
set(ids 0)
if(EXISTS ${folder}/gpus.json)
  file(READ ${folder}/gpus.json found)
  string(REGEX MATCHALL "\"[0-9]+\"" found "${found}")
  if(found)
    string(REPLACE "\"" "" ids "${found}")
  endif()
endif()

file(READ ${CTEST_RESOURCE_SPEC_FILE} resources)
string(JSON slots GET "${resources}" local 0 gpus 0 slots)
list(TRANSFORM ids REPLACE ".+" "{\"id\": \"\\0\", \"slots\": ${slots}}")
list(JOIN ids ", " gpus)
string(JSON resources SET "${resources}" local 0 gpus "[${gpus}]")
file(WRITE ${CTEST_RESOURCE_SPEC_FILE} "${resources}\n")
