// A search by several partitions that stays on the GPUs from level to level; graph/bfs/stages.h has the
// protocol. Partitions that share a GPU are rows of one grid, and treat each other as they would a peer.
#include "kernels/graph/bfs_bottom_up.cuh"
#include "kernels/graph/bfs_relay.cuh"
#include "kernels/graph/bfs_top_down.cuh"

namespace {

struct resident_space {
    block_space block;
    relay_state relay;
    bfs_part part;
    uint32_t cuts[MAX_DEVICES + 1];
    bfs_claim *lists[MAX_DEVICES];    // this partition's, in each of the others
    uint64_t starts[MAX_DEVICES + 1]; // of each sender's claims, among all that have come
    bfs_walk walk;
    bfs_note all;
    uint32_t balance;
};

class resident_search {
  public:
    __device__ resident_search(const bfs_resident_arguments &work, resident_space &space)
        : work(work), signals(work.launch), space(space), part(space.part), epoch(work.launch.epoch) {}

    __device__ void run() {
        move_in();
        while (space.walk.stage != STAGE_END) {
            if (space.walk.stage == STAGE_CLAIM && !run_narrow_levels())
                return;
            epoch++;
            run_stage();
            if (!meet())
                return;
        }
        if (blockIdx.x == 0)
            move_out();
    }

  private:
    const bfs_resident_arguments &work;
    const signaller signals;
    resident_space &space;
    const bfs_part &part;
    uint32_t epoch; // of the latest meeting or, during a stage, of the next

    __device__ int partitions() const {
        return work.launch.partitions;
    }

    __device__ bfs_tally &tally_at(uint32_t depth) const {
        return part.report->tallies[depth % 3];
    }

    __device__ void move_in() {
        const bfs_part &own = work.parts[signals.own()];
        const int p = int(threadIdx.x);
        if (p < partitions())
            space.lists[p] = bfs_list_from(&work.parts[p], signals.own());
        if (p <= partitions())
            space.cuts[p] = own.graph.cuts[p];
        if (threadIdx.x == SEARCH_BLOCK - 1) {
            space.part = own;
            space.part.graph.cuts = space.cuts;
            space.walk = work.start;
            space.block.narrow = {};
            space.block.found = {};
            space.relay = {};
            space.balance = 0;
        }
        __syncthreads();
    }

    __device__ void move_out() {
        if (threadIdx.x == 0)
            part.report->roll_calls[0] = part.report->roll_calls[1] = 0;
        if (signals.own() != 0)
            return;
        const uint32_t place = (work.start.cursor.depth + threadIdx.x) % LEVELS_PER_LAUNCH;
        static_assert(LEVELS_PER_LAUNCH == SEARCH_BLOCK, "a thread mails one level's size");
        if (threadIdx.x <= space.walk.cursor.depth - work.start.cursor.depth)
            work.mail->report.level_sizes[place] = part.report->level_sizes[place];
        if (threadIdx.x == 0) {
            bfs_mail_outcome(work.mail, &space.walk, &space.all);
            work.launch.watch->last_epoch = epoch;
        }
    }

    // If they suit the frontier. False if the search is to end.
    __device__ bool run_narrow_levels() {
        if (space.all.is_wide != 0)
            return true;
        read_tally(space.block, tally_at(space.walk.cursor.depth));
        const bool has_run =
            relayed_levels(work, part, space.block, space.relay).run(space.walk.cursor, epoch);
        if (has_run && threadIdx.x == 0) {
            space.walk.stage = STAGE_COUNT;
            atomic_add(&part.report->bytes, space.relay.received * sizeof(bfs_claim));
            space.relay.received = 0;
        }
        __syncthreads();
        return !space.relay.has_given_up;
    }

    __device__ void run_stage() {
        const bfs_cursor cursor = space.walk.cursor;
        const bfs_stage stage = space.walk.stage;
        warp_space &scratch = own_space(space.block);
        uint32_t balance = 0;
        lane_tally found;
        if (is_leader() && (stage == STAGE_CLAIM || stage == STAGE_ADOPT))
            tally_at(cursor.depth + 2) = {};
        if (stage == STAGE_RESET)
            reset_part(part, blockIdx.x * SEARCH_BLOCK + threadIdx.x, gridDim.x * SEARCH_BLOCK);
        else if (stage == STAGE_QUEUE)
            queue_from_bitmaps(part, cursor, scratch);
        else if (stage == STAGE_CLAIM)
            found = claim(cursor, balance);
        else if (stage == STAGE_SOURCES || stage == STAGE_ADMIT)
            found = admit(cursor, stage == STAGE_SOURCES, balance);
        else if (stage == STAGE_SHARE)
            balance = share_bitmap(cursor.side);
        else if (stage == STAGE_ADOPT)
            found = bottom_up(part, cursor, scratch).run();
        if (stage == STAGE_ADOPT)
            balance = -add_up_bitmap(cursor.side);
        balance = warp_sum(balance);
        if (lane_id() == 0 && balance != 0)
            atomicAdd(&space.balance, balance);
        add_tally(space.block, found, tally_at(cursor.depth + (stage != STAGE_SOURCES)));
        if (threadIdx.x == 0 && space.balance != 0)
            atomicAdd(&part.report->balance, atomicExch(&space.balance, 0));
    }

    __device__ lane_tally claim(bfs_cursor cursor, uint32_t &balance) {
        if (int(threadIdx.x) < partitions() && !signals.may_store(int(threadIdx.x), epoch))
            space.lists[threadIdx.x] = nullptr;
        read_tally(space.block, tally_at(cursor.depth));
        const auto push = [&](int owner, uint32_t place, bfs_claim claim) {
            balance += bfs_claim_term(claim);
            if (space.lists[owner])
                space.lists[owner][place] = claim;
        };
        return top_down(part, cursor, own_space(space.block), push).run(space.block.frontier);
    }

    __device__ lane_tally admit(bfs_cursor cursor, bool are_sources, uint32_t &balance) {
        const uint64_t count = are_sources ? work.source_count : space.all.claims;
        if (is_leader() && !are_sources)
            atomic_add(&part.report->bytes, count * sizeof(bfs_claim));
        int sender = 0;
        const auto claim_at = [&](uint64_t i) {
            if (are_sources)
                return work.mail->incoming[i];
            while (i >= space.starts[sender + 1])
                sender++;
            const bfs_claim claim = bfs_list_from(&part, sender)[i - space.starts[sender]];
            balance -= bfs_claim_term(claim);
            return claim;
        };
        return admit_claims(part, cursor.depth + !are_sources, part.visited[cursor.side],
                            share_of_grid(count), own_space(space.block), claim_at);
    }

    // Returns this thread's part of the balance. Every partition, this one too, will take it off again.
    __device__ uint32_t share_bitmap(uint32_t side) const {
        const uint32_t first = part.graph.begin / WORD_BITS;
        const uint32_t words = uint32_t(divide_up(part.graph.rows, WORD_BITS));
        if (is_leader())
            atomic_add(&part.report->bytes, uint64_t(partitions() - 1) * words * sizeof(uint32_t));
        uint32_t sum = 0;
        for (uint32_t batch = warp_number() * WARP_BATCH; batch < words; batch += warp_count() * WARP_BATCH) {
            const uint32_t word = batch + lane_id();
            uint32_t bits[LOADS_IN_FLIGHT];
#pragma unroll
            for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
                bits[j] = word + j * WARP < words ? part.visited[side][first + word + j * WARP] : 0;
                sum += bfs_word_term(first + word + j * WARP, bits[j]);
            }
            // Each partition begins with its successor, so that no link has to carry all of them at once.
            for (int step = 1, to = signals.own(); step < partitions(); step++) {
                to = to + 1 == partitions() ? 0 : to + 1;
                uint32_t *theirs = work.parts[to].visited[side] + first;
#pragma unroll
                for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
                    if (word + j * WARP < words && signals.may_store(to, epoch))
                        theirs[word + j * WARP] = bits[j];
            }
        }
        return sum * uint32_t(partitions());
    }

    // This thread's part of the whole graph's.
    __device__ uint32_t add_up_bitmap(uint32_t side) const {
        const uint32_t *visited = part.visited[side];
        const uint32_t words = uint32_t(divide_up(part.graph.vertices, WORD_BITS));
        const uint32_t first = blockIdx.x * SEARCH_BLOCK + threadIdx.x;
        uint32_t sum = first < words % 4 ? bfs_word_term(words - 1 - first, visited[words - 1 - first]) : 0;
#pragma unroll 4
        for (uint32_t word = 4 * first; word + 4 <= words; word += 4 * gridDim.x * SEARCH_BLOCK) {
            const uint4 bits = *reinterpret_cast<const uint4 *>(visited + word);
            sum += bfs_word_term(word, bits.x) + bfs_word_term(word + 1, bits.y) +
                   bfs_word_term(word + 2, bits.z) + bfs_word_term(word + 3, bits.w);
        }
        return sum;
    }

    __device__ bool meet() {
        bfs_note *heard = reinterpret_cast<bfs_note *>(space.block.warps);
        const bool have_met = signals.meet(
            epoch, space.walk.stage == STAGE_CLAIM || space.walk.stage == STAGE_SHARE, heard, [&](int to) {
                bfs_note note = bfs_compose(&part, &space.walk, work.rule, to);
                // After bottom-up the frontier's arcs are not known, and its rows have to stand for them.
                const bool is_queued = space.walk.stage == STAGE_QUEUE;
                note.is_wide |= (is_queued ? bfs_stage_tally(&part, &space.walk)->queued : note.arcs) >
                                narrow_block<false>::most_arcs();
                return note;
            });
        if (have_met && threadIdx.x < WARP) {
            add_up_notes(heard);
            __syncwarp();
            if (threadIdx.x == 0)
                bfs_advance(&space.walk, &space.all, &work, part.graph.vertices,
                            blockIdx.x == 0 ? part.report->level_sizes : nullptr);
        }
        __syncthreads();
        return have_met;
    }

    // A lane to a word.
    __device__ void add_up_notes(const bfs_note *heard) {
        const bool has_claims = threadIdx.x == offsetof(bfs_note, claims) / sizeof(uint64_t);
        if (threadIdx.x >= NOTE_WORDS)
            return;
        uint64_t sum = 0;
        for (int from = 0; from <= partitions(); from++) {
            if (has_claims)
                space.starts[from] = sum;
            sum += from < partitions() ? reinterpret_cast<const uint64_t *>(heard + from)[threadIdx.x] : 0;
        }
        reinterpret_cast<uint64_t *>(&space.all)[threadIdx.x] = sum;
    }
};

__global__ void __launch_bounds__(SEARCH_BLOCK)
    search_resident(const __grid_constant__ bfs_resident_arguments work) {
    __shared__ resident_space space;
    resident_search(work, space).run();
}

cudaError_t launch_search(device *, cudaStream_t stream, const bfs_resident_arguments &work) {
    return launch_resident(search_resident, work.blocks, SEARCH_BLOCK, stream, work);
}

// A block takes all of a multiprocessor's registers.
cudaError_t load_search(device *self, bfs_resident_arguments &work) {
    const uint64_t resident = min_u64(uint64_t(gpu_of(self).multiprocessors), MOST_SEARCH_BLOCKS);
    work.blocks = uint32_t(min_u64(work.blocks, resident / self->sharers));
    return preload(search_resident);
}

} // namespace

const gpu_code bfs_resident_on_gpu = gpu_code_of<launch_search, load_search>();
