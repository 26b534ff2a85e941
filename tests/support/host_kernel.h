// Lets g++ build a simple kernel for the stand-in libcuda. The threads of a block are fibers, so barriers work.
#include <ucontext.h>
#include <stdlib.h>
#include <utility>

#define __global__
#define __device__ static
#define __shared__ static
#define __launch_bounds__(...)
struct Index { unsigned x, y, z; };
static Index threadIdx, blockIdx, blockDim, gridDim;
static int launches, *status;
static ucontext_t scheduler, *fiber;
static void (*body)();
static int running;

static void __syncthreads() { swapcontext(fiber, &scheduler); }
static void __trap() { *status = 700; }
static void thread() { body(); fiber->uc_flags = 1 << 30; --running; }

static void run_block(bool has_barriers) {
    const unsigned count = blockDim.x * blockDim.y * blockDim.z, stack = 32 << 10;
    static ucontext_t fibers[1024];
    static char stacks[1024 * stack];
    for (unsigned at = 0; has_barriers && at < count; ++at) {
        getcontext(&fibers[at]);
        fibers[at].uc_flags = 0, fibers[at].uc_link = &scheduler, fibers[at].uc_stack = {&stacks[at * stack], 0, stack};
        makecontext(&fibers[at], thread, 0);
    }
    running = has_barriers ? count : 0;
    do {
        for (unsigned at = 0; at < count; ++at) {
            threadIdx = {at % blockDim.x, at / blockDim.x % blockDim.y, at / blockDim.x / blockDim.y};
            fiber = &fibers[at];
            if (!has_barriers) body();
            else if (fiber->uc_flags != 1 << 30) swapcontext(&scheduler, fiber);
        }
    } while (running);
}

template <typename... Types, size_t... At>
static void unpack(void (*kernel)(Types...), void **arguments, std::index_sequence<At...>) {
    static void (*own)(Types...);
    static void **values;
    own = kernel, values = arguments;
    body = [] { own(*(Types *)values[At]...); };
}

template <typename... Types>
static void run_grid(void (*kernel)(Types...), const unsigned *shape, void **arguments, bool has_barriers) {
    unpack(kernel, arguments, std::index_sequence_for<Types...>());
    gridDim = {shape[0], shape[1], shape[2]}, blockDim = {shape[3], shape[4], shape[5]};
    ++launches;
    for (unsigned at = 0; at < gridDim.x * gridDim.y * gridDim.z; ++at) {
        blockIdx = {at % gridDim.x, at / gridDim.x % gridDim.y, at / gridDim.x / gridDim.y};
        run_block(has_barriers);
    }
}
