// One level of many searches, a bit each; graph/many/state.h has the method.
#include "device/cuda/gpu.cuh"
#include "kernels/graph/sweep_pieces.cuh"
#include "kernels/graph/sweep_settle.cuh"
#include "kernels/graph/sweep_spread.cuh"

namespace {

cudaError_t launch_list_pieces(device *, cudaStream_t stream, const piece_list &list) {
    const yoke_geometry rows = yoke_geometry_for(list.row_count);
    cudaError_t status = cudaMemsetAsync(list.counts, 0, PIECE_COUNTS * sizeof *list.counts, stream);
    status = status ? status : yoke_launch(cut_rows<false>, rows, stream, list);
    status = status ? status : yoke_launch(place_classes, {{1, 1, 1}, {1, 1, 1}}, stream, list.counts);
    return status ? status : yoke_launch(cut_rows<true>, rows, stream, list);
}

template <unsigned LANES>
cudaError_t launch_level(device *self, cudaStream_t stream, const sweep_arguments &work) {
    const yoke_geometry pieces = yoke_geometry_for(piece_capacity(&work.out));
    const cudaError_t status =
        work.depth == 0
            ? yoke_launch(mark_sources, {{1, 1, 1}, {work.batch.count, 1, 1}}, stream, work)
            : yoke_launch(work.pushes ? spread<LANES, true> : spread<LANES, false>, pieces, stream, work);
    yoke_geometry words = yoke_geometry_for(work.batch.graph.vertices);
    words.grid.x = min(words.grid.x, SETTLING_BLOCKS * unsigned(gpu_of(self).multiprocessors));
    return status ? status : yoke_launch(settle<LANES>, words, stream, work);
}

cudaError_t launch_sweep(device *self, cudaStream_t stream, const sweep_arguments &work) {
    const unsigned lanes = work.words * 64 / LANE_SEARCHES;
    const auto launch = lanes == 8   ? launch_level<8>
                        : lanes == 4 ? launch_level<4>
                        : lanes == 2 ? launch_level<2>
                                     : launch_level<1>;
    return launch(self, stream, work);
}

template <unsigned... LANES>
cudaError_t load_widths() {
    return preload(cut_rows<false>, cut_rows<true>, place_classes, mark_sources, spread<LANES, true>...,
                   spread<LANES, false>..., settle<LANES>...);
}

cudaError_t load_sweep(device *, piece_list &) {
    return load_widths<1, 2, 4, 8>();
}

} // namespace

const gpu_code list_pieces_on_gpu = gpu_code_of<launch_list_pieces, load_sweep>();
const gpu_code sweep_on_gpu = gpu_code_of<launch_sweep>();
