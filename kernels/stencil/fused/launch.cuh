// The argument of the compiled stencil kernels. NVRTC compiles the files of this folder as one, for each
// pattern of taps, behind the macros that tiling.cu defines. The host includes only this one.
struct fused_launch {
    const void *source; // these three hold plane `origin`
    const void *forcing;
    void *target;
    long long origin;
    long long begin, end;             // the planes to write
    long long inner_begin, inner_end; // those of them that the array's ends do not reach in one pass
    long long planes;
    int rows, columns;
    int tiles_x, tiles_y;
    int chunk_planes; // a block's share of the inner planes
    double cval;
};

// The first two rows of blocks take the planes before and after the inner ones.
constexpr int FUSED_END_CHUNKS = 2;
