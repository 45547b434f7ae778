target_sources(yoke_objects PRIVATE
  array_reader.c bfs_table.c byte_buffer.c counted_graph.c decoder.c dimacs.c edge_layout.c edge_npy.c
  edge_text.c graph_reader.c header_words.c input_file.c lines.c mapping.c matrix_market.c metis.c npy_data.c
  npy_header.c number_table.c numbers.c pieces.c table_sample.c text_input.c utf8.c
  vertex_ids.c vertex_names.c picture.c picture_png.c
  shared_input.c shared_keys.c shared_output.c shared_rows.c shared_text.c)

find_package(ZLIB QUIET)
if(ZLIB_FOUND)
  target_compile_definitions(yoke_objects PUBLIC YOKE_HAS_ZLIB)
  target_include_directories(yoke_objects SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
  target_link_libraries(yoke_objects PUBLIC ${ZLIB_LIBRARIES})
endif()
yoke_note_feature("gzip input" "${ZLIB_FOUND}" zlib1g-dev)

find_path(YOKE_ZSTD_INCLUDE_DIR zstd.h)
find_library(YOKE_ZSTD_LIBRARY zstd)
set(has_zstd FALSE)
if(YOKE_ZSTD_INCLUDE_DIR AND YOKE_ZSTD_LIBRARY)
  set(has_zstd TRUE)
  target_compile_definitions(yoke_objects PUBLIC YOKE_HAS_ZSTD)
  target_include_directories(yoke_objects SYSTEM PRIVATE ${YOKE_ZSTD_INCLUDE_DIR})
  target_link_libraries(yoke_objects PUBLIC ${YOKE_ZSTD_LIBRARY})
endif()
yoke_note_feature("zstd input" ${has_zstd} libzstd-dev)

find_package(PNG 1.6.22 QUIET)
if(PNG_FOUND)
  target_compile_definitions(yoke_objects PUBLIC YOKE_HAS_PNG)
  target_include_directories(yoke_objects SYSTEM PRIVATE ${PNG_INCLUDE_DIRS})
  target_link_libraries(yoke_objects PUBLIC ${PNG_LIBRARIES})
endif()
yoke_note_feature("PNG pictures" "${PNG_FOUND}" libpng-dev)
set(PNG_FOUND ${PNG_FOUND} PARENT_SCOPE)
