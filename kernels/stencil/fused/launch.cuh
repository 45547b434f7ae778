// The argument of the compiled stencil kernels. NVRTC compiles the files of this folder as one, for each
// pattern of taps, behind the macros that source.cu defines. The host includes only this one.

// How tiles cover the cells from `begin` to `end` of one axis. Tile k stores from `start + k * stride`, and
// holds `rim` more cells in front. The first stores from `begin`, though, and the last from `last_begin`.
struct tiled_axis {
    long long extent, begin, end, start, last_begin;
    int tiles, stride, rim;
};

// Some planes that the pass stores.
struct destination {
    void *cells; // where plane `origin` is, or would be
    long long begin, end;
};

struct fused_launch {
    const void *source, *forcing; // plane `origin`
    destination targets[3];       // the first takes all the planes of the pass, and the others are mirrors
    int target_count;
    long long origin, planes;
    long long first_read; // plane
    tiled_axis down, across;
    int chunk_planes[2]; // a block's share of the planes, if its tile is an inner one and if it is on the
                         // border
    int steps;
};
