// Checks a search on the GPU; graph/bfs/audit.h has the rules.
#include "device/cuda/gpu.cuh"
#include "graph/bfs/audit.h"
#include "kernels/common/warp.cuh"

namespace {

__device__ void add_findings(audit_findings *total, const audit_findings &own) {
    warp_add(&total->faults, own.faults);
    warp_add(&total->reached_edges, own.reached_edges);
    warp_add(&total->sources, own.sources);
    warp_add(&total->depths, own.depths);
}

__global__ void audit_edges(const __grid_constant__ audit_arguments work) {
    audit_findings own = {};
    for (uint64_t i = yoke_thread_index(); i < work.count; i += yoke_thread_count())
        own.faults += !audit_edge(&work.rules, work.edges[i], &own.reached_edges);
    add_findings(work.findings, own);
}

__global__ void audit_vertices(const __grid_constant__ audit_arguments work) {
    audit_findings own = {};
    for (uint64_t vertex = yoke_thread_index(); vertex < work.rules.vertices; vertex += yoke_thread_count())
        audit_vertex(&work.rules, uint32_t(vertex), &own);
    add_findings(work.findings, own);
}

cudaError_t launch_edges(device *self, cudaStream_t stream, const audit_arguments &work) {
    return yoke_launch(audit_edges, resident_geometry(self, work.count), stream, work);
}

cudaError_t launch_vertices(device *self, cudaStream_t stream, const audit_arguments &work) {
    return yoke_launch(audit_vertices, resident_geometry(self, work.rules.vertices), stream, work);
}

} // namespace

const gpu_code audit_edges_on_gpu = gpu_code_of<launch_edges>();
const gpu_code audit_vertices_on_gpu = gpu_code_of<launch_vertices>();
