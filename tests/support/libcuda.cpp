// A stand-in libcuda.so.1, for the real cuda-python bindings. It shows argument packing, call order and error handling.
// It never runs a cubin: a launch calls the host build of the source that the cubin names. Its clock is made up.
// STAND_IN_DRIVER is its CUDA version. As cuda.h says, it refuses a symbol that is asked for at a later one, and it
// refuses a cubin of a later major version.
#include <dlfcn.h>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

namespace {
using Launch = double (*)(const unsigned *shape, void **arguments, int *status);
enum { INVALID = 1, NO_MEMORY = 2, NO_DEVICE = 100, INVALID_IMAGE = 200, NOT_FOUND = 500, NOT_READY = 600 };
struct Function { Launch launch; int shared = 48 << 10; };
double now_us;
int fault;
bool held;

void trace(const char *call) {
    if (const char *path = getenv("STAND_IN_CALLS")) {
        FILE *file = fopen(path, "a");
        fprintf(file, "%s\n", call);
        fclose(file);
    }
}
int version() { return getenv("STAND_IN_DRIVER") ? atoi(getenv("STAND_IN_DRIVER")) : 13000; }
int init(unsigned) { return getenv("STAND_IN_NO_DEVICE") ? NO_DEVICE : 0; }
int device(int *out, int) { return *out = 0; }
int handle(void **out) { *out = new double(); return 0; }
int done() { return fault; }
int name(char *out, int size, int) { snprintf(out, size, "NVIDIA L40S"); return 0; }
int uuid(char *out, int) { memset(out, 7, 16); return 0; }
int attribute(int *out, int which, int) {
    switch (which) {
        case 16: *out = 142; return 0;
        case 36: *out = 9001000; return 0;
        case 37: *out = 384; return 0;
        case 38: *out = 1 << 19; return 0;
        case 75: *out = 8; return 0;
        case 76: *out = 9; return 0;
    }
    return INVALID;
}
int load(void **out, const char *image) {
    *out = RTLD_NEXT;  // PTX: the kernel that holds the stream
    if (memcmp(image, "\177ELF", 4)) return strstr(image, ".entry frx_hold") ? 0 : INVALID;
    size_t size = *(const uint64_t *)(image + 40);  // the section headers come last
    if (version() < 13000 && image[8] > 7) return INVALID_IMAGE;  // the ELF ABI version, which is 8 from CUDA 13
    for (auto &entry : std::filesystem::directory_iterator(getenv("STAND_IN_KERNELS"))) {
        std::string source = entry.path().stem().string() + ".cu";
        if (memmem(image, size, source.c_str(), source.size() + 1)) *out = dlopen(entry.path().c_str(), RTLD_NOW);
    }
    return *out && *out != RTLD_NEXT ? 0 : NOT_FOUND;
}
int function(Function **out, void *module, const char *) {
    *out = new Function{module == RTLD_NEXT ? nullptr : (Launch)dlsym(module, "launch")};
    return 0;
}
int set_attribute(Function *function, int which, int value) { function->shared = value; return which == 8 ? 0 : INVALID; }
int allocate(void **out, size_t size) { return size < 1 << 28 && (*out = aligned_alloc(256, size + 255 & ~255)) ? 0 : NO_MEMORY; }
int copy(void *target, const void *source, size_t size) { trace("copy"); memcpy(target, source, size); return fault; }
int fill(void *target, unsigned char value, size_t size) { trace("flush"); memset(target, value, size); return fault; }
int release() { trace("release"); return 0; }
int launch(Function *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
           unsigned shared, void *, void **arguments, void **) {
    const unsigned shape[] = {gx, gy, gz, bx, by, bz};
    if (bx * by * bz > 1024 || (int)shared > function->shared) return INVALID;
    trace(function->launch ? "kernel" : "hold");
    held |= !function->launch;
    now_us += function->launch ? function->launch(shape, arguments, &fault) : 2;
    return 0;  // as on a GPU, a fault shows at the next wait
}
int record(double *event, void *) { trace("event"); *event = now_us; return 0; }
int query(double *) { return held ? NOT_READY : 0; }
int synchronize() { trace("synchronize"); held = false; return fault; }
int elapsed(float *out, double *start, double *stop) { *out = (*stop - *start) / 1000; return fault; }

const struct { const char *name; void *address; } CALLS[] = {
    {"cuInit", (void *)init}, {"cuDeviceGet", (void *)device}, {"cuDevicePrimaryCtxRetain", (void *)handle},
    {"cuCtxSetCurrent", (void *)done}, {"cuStreamCreate", (void *)handle}, {"cuEventCreate", (void *)handle},
    {"cuDeviceGetName", (void *)name}, {"cuDeviceGetUuid", (void *)uuid}, {"cuDeviceGetAttribute", (void *)attribute},
    {"cuModuleLoadData", (void *)load}, {"cuModuleGetFunction", (void *)function},
    {"cuFuncSetAttribute", (void *)set_attribute}, {"cuMemAlloc", (void *)allocate}, {"cuMemcpyHtoD", (void *)copy},
    {"cuMemcpyDtoH", (void *)copy}, {"cuMemcpyDtoDAsync", (void *)copy}, {"cuMemsetD8Async", (void *)fill},
    {"cuCtxResetPersistingL2Cache", (void *)release}, {"cuLaunchKernel", (void *)launch},
    {"cuEventRecord", (void *)record}, {"cuEventQuery", (void *)query}, {"cuCtxSynchronize", (void *)synchronize},
    {"cuEventElapsedTime", (void *)elapsed},
};
}  // namespace

extern "C" int cuDriverGetVersion(int *out) { *out = version(); return 0; }

extern "C" int cuGetProcAddress_v2(const char *name, void **out, int wanted, uint64_t, int *) {
    *out = nullptr;
    if (wanted > version()) return INVALID;
    if (!strcmp(name, "cuDriverGetVersion")) *out = (void *)cuDriverGetVersion;
    for (auto &call : CALLS)
        if (!strcmp(call.name, name)) *out = call.address;
    return 0;
}
