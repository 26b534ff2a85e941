/* A stand-in libnvidia-ml.so.1 with two GPUs, at 0% and 95%. NVML_FAULT names one thing that goes wrong. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fault(const char *name) { return getenv("NVML_FAULT") && !strcmp(getenv("NVML_FAULT"), name); }
enum { MIG = 3, NOT_SUPPORTED = 3 };

int nvmlInitWithFlags(unsigned flags) { return fault("driver") ? 9 : 0; }
int nvmlShutdown(void) { return 0; }
const char *nvmlErrorString(int code) { return "a stand-in's error"; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *handle) { *handle = index + 1; return 0; }
int nvmlDeviceGetHandleByUUID(const char *uuid, long *handle) { *handle = MIG; return strcmp(uuid, "MIG-cccc") ? 6 : 0; }
int nvmlDeviceGetUUID(long handle, char *text, unsigned size) {
    strcpy(text, handle == MIG ? "MIG-cccc" : handle == 1 ? "GPU-aaaa-0000" : "GPU-bbbb-1111");
    return 0;
}
int nvmlDeviceGetName(long handle, char *text, unsigned size) { strcpy(text, fault("name") ? "\xf8x" : "NVIDIA L4"); return 0; }
int nvmlDeviceGetCudaComputeCapability(long handle, int *major, int *minor) { *major = 8, *minor = 9; return 0; }
int nvmlDeviceGetUtilizationRates(long handle, unsigned *rates) {
    rates[0] = handle == 1 ? 0 : 95, rates[1] = 40;
    return handle == MIG || fault("utilization") ? NOT_SUPPORTED : 0;
}
int nvmlDeviceGetMemoryInfo(long handle, unsigned long long *memory) {
    memory[0] = 8ull << 30, memory[1] = 6ull << 30, memory[2] = 2ull << 30;
    return fault("memory") ? NOT_SUPPORTED : 0;
}
int nvmlDeviceGetPowerUsage(long handle, unsigned *milliwatts) { *milliwatts = 71500; return 0; }
int nvmlDeviceGetTemperature(long handle, int sensor, unsigned *degrees) { *degrees = 66; return 0; }
int nvmlDeviceGetClockInfo(long handle, int kind, unsigned *megahertz) { *megahertz = 1800; return 0; }
int nvmlDeviceGetMaxClockInfo(long handle, int kind, unsigned *megahertz) { *megahertz = 2000; return 0; }
/* Only the older name, as in drivers before 535. */
int nvmlDeviceGetCurrentClocksThrottleReasons(long handle, unsigned long long *bits) {
    *bits = fault("hot") ? 0x20 : 0;
    return 0;
}
