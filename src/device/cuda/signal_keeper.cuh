// While it compiles, NVRTC takes SIGINT and SIGTERM with a handler that exits, which would end a Python
// session at Ctrl-C. It then restores the program's without their flags, or not at all if compilations
// overlap. It has no switch for this, so the program's handlers are put back as soon as it is seen to have
// taken them.
#pragma once

#include <csignal>
#include <dlfcn.h>
#include <future>
#include <mutex>

class signal_keeper {
    static constexpr int SIGNALS[] = {SIGINT, SIGTERM};
    static constexpr std::chrono::microseconds LOOK_EVERY{200};

    std::mutex lock;
    int compiling = 0;
    struct sigaction programs[std::size(SIGNALS)] = {};

    static void *library_of(void *code) {
        Dl_info found;
        return dladdr(code, &found) ? found.dli_fbase : nullptr;
    }

    void look(void *compiler, int started) {
        const std::lock_guard<std::mutex> held(lock);
        for (size_t i = 0; i < std::size(SIGNALS); i++) {
            struct sigaction now;
            sigaction(SIGNALS[i], nullptr, &now);
            if (compiling > 0 && (now.sa_handler == programs[i].sa_handler ||
                                  library_of(reinterpret_cast<void *>(now.sa_handler)) == compiler))
                sigaction(SIGNALS[i], &programs[i], nullptr);
            else
                programs[i] = now;
        }
        compiling += started;
    }

  public:
    template <typename Function, typename... Arguments>
    auto call(Function *compile, Arguments... arguments) {
        void *compiler = library_of(reinterpret_cast<void *>(compile));
        look(compiler, 1);
        auto result = std::async(std::launch::async, compile, arguments...);
        while (result.wait_for(LOOK_EVERY) != std::future_status::ready)
            look(compiler, 0);
        look(compiler, -1);
        return result.get();
    }
};
