// Compiling needs no GPU. ctest: cpu=1
#include "device/cuda/compiler.cuh"
#include "harness.h"

#include <csignal>
#include <future>
#include <unistd.h>

TEST(overlapping_compilations_leave_the_programs_handler_with_its_flags) {
    SKIP_IF(!compiler_problem(90).empty(), "needs NVRTC");
    struct sigaction ours = {};
    ours.sa_handler = [](int) {};
    ours.sa_flags = SA_ONSTACK;
    EXPECT(sigaction(SIGINT, &ours, nullptr) == 0);
    std::vector<std::future<compiled>> orders;
    for (int i = 0; i < 3; i++) {
        const std::string unique = std::to_string(3 * getpid() + i);
        orders.push_back(std::async(std::launch::async, compile_source,
                                    "__global__ void f(int *x) { *x = " + unique + "; }", 90));
    }
    for (auto &order : orders)
        EXPECT(!order.get().image.empty());
    struct sigaction after;
    EXPECT(sigaction(SIGINT, nullptr, &after) == 0);
    EXPECT(after.sa_handler == ours.sa_handler && (after.sa_flags & (SA_ONSTACK | SA_RESTART)) == SA_ONSTACK);
}
