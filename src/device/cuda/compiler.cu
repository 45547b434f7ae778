#include "device/cuda/compiler.cuh"

#include "device/cuda/signal_keeper.cuh"

#include <algorithm>
#include <climits>
#include <dlfcn.h>
#include <future>
#include <mutex>
#include <nvrtc.h>

namespace {

class compiler {
    void *library = open_library();

    static void *open_library() {
        const std::string name = "libnvrtc.so." + std::to_string(__CUDACC_VER_MAJOR__);
        void *found = dlopen((YOKE_CUDA_LIBRARY_DIR "/" + name).c_str(), RTLD_NOW);
        found = found ? found : dlopen(name.c_str(), RTLD_NOW);
        // NVRTC opens its builtins by name alone, which fails in a folder that the loader does not search.
        const std::string builtins = "/libnvrtc-builtins.so." + std::to_string(__CUDACC_VER_MAJOR__) + "." +
                                     std::to_string(__CUDACC_VER_MINOR__);
        char folder[PATH_MAX];
        if (found && dlinfo(found, RTLD_DI_ORIGIN, folder) == 0)
            dlopen((folder + builtins).c_str(), RTLD_NOW);
        return found;
    }

    template <typename Function>
    Function *find(const char *name) {
        void *address = library ? dlsym(library, name) : nullptr;
        is_complete = is_complete && address;
        return reinterpret_cast<Function *>(address);
    }

  public:
    bool is_complete = true;
#define ENTRY(name) decltype(::name) *const name = find<decltype(::name)>(#name)
    ENTRY(nvrtcGetNumSupportedArchs);
    ENTRY(nvrtcGetSupportedArchs);
    ENTRY(nvrtcCreateProgram);
    ENTRY(nvrtcDestroyProgram);
    ENTRY(nvrtcCompileProgram);
    ENTRY(nvrtcGetProgramLogSize);
    ENTRY(nvrtcGetProgramLog);
    ENTRY(nvrtcGetCUBINSize);
    ENTRY(nvrtcGetCUBIN);
    ENTRY(nvrtcGetErrorString);
#undef ENTRY
};

const compiler &nvrtc() {
    static const compiler loaded{};
    return loaded;
}

std::string log_of(nvrtcProgram program) {
    size_t size = 0;
    if (nvrtc().nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS)
        return "";
    std::vector<char> log(size + 1);
    return nvrtc().nvrtcGetProgramLog(program, log.data()) == NVRTC_SUCCESS ? log.data() : "";
}

std::string find_problem(int architecture) {
    if (!nvrtc().is_complete)
        return "libnvrtc.so." + std::to_string(__CUDACC_VER_MAJOR__) + " could not be loaded";
    int count = 0;
    nvrtc().nvrtcGetNumSupportedArchs(&count);
    std::vector<int> known(count);
    nvrtc().nvrtcGetSupportedArchs(known.data());
    if (std::find(known.begin(), known.end(), architecture) == known.end())
        return "this NVRTC does not know sm_" + std::to_string(architecture);
    return "";
}

// Partitions on one GPU share a module. With a copy each, their blocks would evict each other's instructions
// from the multiprocessors' caches, and run several times slower.
CUresult share_module(const device *self, const compiled &code, const kernel_source &source,
                      std::shared_ptr<CUmod_st> &module) {
    static std::mutex lock;
    static std::map<std::pair<void *, std::string>, std::weak_ptr<CUmod_st>> loaded;
    const std::lock_guard<std::mutex> held(lock);
    auto &known = loaded[{self->context, source.definitions}];
    module = known.lock();
    CUmodule made = nullptr;
    const CUresult status = module ? CUDA_SUCCESS : driver().load_module(&made, code.image.data());
    if (made)
        known = module = std::shared_ptr<CUmod_st>(made, driver().unload_module);
    return status;
}

yoke_status load_kernel(device *self, const compiled &code, const kernel_source &source) {
    if (code.image.empty())
        return DEVICE_FAIL(self, "compile a kernel", "%s", code.problem.c_str());
    compiled_kernel &kernel = gpu_of(self).kernels[source.definitions];
    int blocks = 0;
    CUresult status = share_module(self, code, source, kernel.module);
    status = status ? status : driver().get_function(&kernel.function, kernel.module.get(), source.function);
    status = status ? status
                    : driver().set_attribute(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                             source.shared_bytes);
    status = status ? status
                    : driver().resident_blocks(&blocks, kernel.function, source.threads, source.shared_bytes);
    kernel.resident = blocks * gpu_of(self).multiprocessors;
    return checked(self, "load a kernel", status);
}

// Partitions ask for the same kernel at the same time, and later teams often ask again.
std::shared_future<compiled> order(const kernel_source &source, int architecture) {
    constexpr size_t MOST_KEPT = 256;
    static std::mutex lock;
    static std::map<std::pair<int, std::string>, std::shared_future<compiled>> kept;
    const std::lock_guard<std::mutex> held(lock);
    if (kept.size() > MOST_KEPT)
        kept.clear();
    std::shared_future<compiled> &code = kept[{architecture, source.definitions}];
    const bool is_ready = code.valid() && code.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (!code.valid() || (is_ready && code.get().image.empty()))
        code = std::async(std::launch::async, compile_source, source.definitions + source.text, architecture);
    return code;
}

} // namespace

const std::string &compiler_problem(int architecture) {
    static std::mutex lock;
    static std::map<int, std::string> found;
    const std::lock_guard<std::mutex> held(lock);
    const auto known = found.find(architecture);
    return known != found.end() ? known->second : found[architecture] = find_problem(architecture);
}

compiled compile_source(const std::string &source, int architecture) {
    compiled result{{}, compiler_problem(architecture)};
    if (!result.problem.empty())
        return result;
    const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
    const char *const options[] = {target.c_str(), "--std=c++17", "--fmad=false", "-default-device"};
    static signal_keeper signals;
    nvrtcProgram program = nullptr;
    size_t size = 0;
    nvrtcResult status = nvrtc().nvrtcCreateProgram(&program, source.c_str(), "yoke.cu", 0, nullptr, nullptr);
    status = status ? status
                    : signals.call(nvrtc().nvrtcCompileProgram, program, int(std::size(options)), options);
    status = status ? status : nvrtc().nvrtcGetCUBINSize(program, &size);
    result.image.resize(size);
    status = status ? status : nvrtc().nvrtcGetCUBIN(program, result.image.data());
    if (status != NVRTC_SUCCESS)
        result = {{}, nvrtc().nvrtcGetErrorString(status) + (": " + log_of(program))};
    nvrtc().nvrtcDestroyProgram(&program);
    return result;
}

yoke_status load_kernels(device *self, const std::vector<kernel_source> &sources) {
    std::vector<std::pair<const kernel_source *, std::shared_future<compiled>>> orders;
    for (const kernel_source &source : sources)
        if (gpu_of(self).kernels[source.definitions].resident == 0)
            orders.emplace_back(&source, order(source, gpu_of(self).architecture));
    for (auto &[source, code] : orders)
        if (gpu_of(self).kernels[source->definitions].resident == 0) // it may have been named twice
            TRY(load_kernel(self, code.get(), *source));
    return YOKE_OK;
}
