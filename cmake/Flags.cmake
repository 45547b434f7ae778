# The language standards, warnings and sanitizers of one of our own targets.
function(yoke_set_flags target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON
    COMPILE_WARNING_AS_ERROR ${YOKE_WERROR})
  # Back ends agree bit for bit only if no compiler fuses a multiply and an add by itself, whatever
  # flags an enclosing project has.
  set(c_flags -D_GNU_SOURCE -fno-fast-math -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion
              -Wformat=2 -Wstrict-prototypes -Wno-missing-field-initializers)
  set(cuda_flags --fmad=false --ftz=false --prec-div=true --prec-sqrt=true
                 -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
  # Clang warns of each `omp simd` loop that it leaves scalar, as it must under a sanitizer or without FMA.
  list(APPEND c_flags $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
  # An enclosing project with no build type would otherwise get unoptimised tasks.
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    list(APPEND c_flags -O3)
    list(APPEND cuda_flags -O3 -DNDEBUG)
  endif()
  if(YOKE_SANITIZE)
    list(APPEND c_flags -fsanitize=${YOKE_SANITIZE} -fno-sanitize-recover=all -g -DYOKE_SANITIZED)
    target_link_options(${target} PRIVATE -fsanitize=${YOKE_SANITIZE})
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:${c_flags}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
endfunction()

# Keeps the CUDA runtime's and the C++ library's symbols inside a shared library.
function(yoke_limit_exports target)
  set(map ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

# Adds a line to the configure summary for a library that is used if present.
function(yoke_note_feature what is_found package)
  if(is_found)
    set_property(GLOBAL APPEND PROPERTY YOKE_FEATURES "${what}: yes")
  else()
    set_property(GLOBAL APPEND PROPERTY YOKE_FEATURES "${what}: no (package ${package})")
  endif()
endfunction()
