target_sources(yoke_objects PRIVATE
  bfs_table.c edge_text.c graph_reader.c input_file.c lines.c matrix_market.c npy_data.c npy_header.c
  output_file.c vertex_ids.c)
