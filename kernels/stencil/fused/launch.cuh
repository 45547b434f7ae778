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

// How a tile's planes are cut into chunks: some long ones, and the rest into short ones.
struct chunk_sizes {
    int long_count, long_planes, short_planes;
    int spared; // planes by which the first chunk is shorter
};

// Chunks are numbered across the tiles, the long ones first. A block takes one long chunk or several short
// ones.
struct chunking {
    int whole_tiles;             // the first ones, which fill whole waves of blocks and need no cutting
    chunk_sizes sizes[2];        // if the tile is an inner one, and if it is on the border
    int long_count, short_count; // the most that a tile has
    int short_blocks;
};

struct fused_launch {
    const void *source, *forcing; // plane `origin`
    destination targets[3];       // the first takes all the planes of the pass, and the others are mirrors
    int target_count;
    long long unmirrored_begin, unmirrored_end; // planes that no mirror takes
    long long origin, planes;
    long long first_read; // plane
    tiled_axis down, across;
    chunking chunks;
    int steps;
};
