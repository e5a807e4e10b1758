// A stand-in for the library of NVIDIA's driver, as far as IREE's runtime uses it.
//
// Its memory is the host's, and copies and fills happen at once. A kernel computes nothing: its
// launch is written to the file LOG, and is refused if it is past CUDA's limits.
// The compiler's command line defines LOG, CAPABILITIES (one for each GPU, as 86 for 8.6),
// DRIVER_VERSION (12040 for CUDA 12.4) and MEMORY (the most bytes of one allocation).

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_DEVICE = 101,
  INVALID_PTX = 218,
  UNSUPPORTED_PTX_VERSION = 222,
  NOT_FOUND = 500,
  NOT_SUPPORTED = 801,
};

enum {
  MOST_THREADS = 1024,
  MOST_THREADS_IN_Z = 64,
  MOST_BLOCKS_IN_X = INT32_MAX,
  MOST_BLOCKS_IN_Y_OR_Z = 65535,
  // A kernel must ask for more than this with cuFuncSetAttribute.
  USUAL_SHARED_BYTES = 48 * 1024,
  ALIGNMENT = 256,
};

static const int capabilities[] = {CAPABILITIES};
static const int gpu_count = sizeof capabilities / sizeof *capabilities;
// A context is the address of its GPU's capability.
static _Thread_local const int *current_context = capabilities;

static int succeed(void) { return SUCCESS; }
static int refuse(void) { return NOT_SUPPORTED; }

// Streams, events and pools have no state, since all work is done when its call returns.
static int give_handle(void **handle) {
  static char anything;
  *handle = &anything;
  return SUCCESS;
}

static int cuGetErrorName(int error, const char **name) {
  switch (error) {
#define NAMED(code) case code: *name = "CUDA_ERROR_" #code; return SUCCESS
    NAMED(INVALID_VALUE);
    NAMED(OUT_OF_MEMORY);
    NAMED(INVALID_DEVICE);
    NAMED(INVALID_PTX);
    NAMED(UNSUPPORTED_PTX_VERSION);
    NAMED(NOT_FOUND);
    NAMED(NOT_SUPPORTED);
  }
  return INVALID_VALUE;
}

static int cuGetErrorString(int error, const char **text) {
  *text = "refused by the stand-in";
  return SUCCESS;
}

// Devices

static int cuDriverGetVersion(int *version) {
  *version = DRIVER_VERSION;
  return SUCCESS;
}

static int cuDeviceGetCount(int *count) {
  *count = gpu_count;
  return SUCCESS;
}

static int cuDeviceGet(int *device, int number) {
  *device = number;
  return number >= 0 && number < gpu_count ? SUCCESS : INVALID_DEVICE;
}

static int cuDeviceGetName(char *name, int length, int device) {
  snprintf(name, length, "Stand-in %d", device);
  return SUCCESS;
}

static int cuDeviceGetUuid(char *uuid, int device) {
  memset(uuid, device + 1, 16);
  return SUCCESS;
}

static int most_shared_bytes(int capability) {
  switch (capability) {
    case 70: return 96 * 1024;
    case 75: return 64 * 1024;
    case 80: case 87: return 163 * 1024;
    case 90: case 100: return 227 * 1024;
    default: return capability < 70 ? USUAL_SHARED_BYTES : 99 * 1024;
  }
}

// The numbers are those of CUdevice_attribute.
static int attribute_of(int capability, int attribute) {
  switch (attribute) {
    case 1: case 2: case 3: return MOST_THREADS;
    case 4: return MOST_THREADS_IN_Z;
    case 5: return MOST_BLOCKS_IN_X;
    case 6: case 7: return MOST_BLOCKS_IN_Y_OR_Z;
    case 8: return USUAL_SHARED_BYTES;
    case 10: return 32;  // The threads of a warp.
    case 75: return capability / 10;
    case 76: return capability % 10;
    case 89: return 1;  // Host and GPU can use managed memory at the same time.
    case 97: return most_shared_bytes(capability);
    case 115: return 1;  // It has pools of memory.
    default: return 0;
  }
}

static int cuDeviceGetAttribute(int *value, int attribute, int device) {
  *value = attribute_of(capabilities[device], attribute);
  return SUCCESS;
}

static int cuDevicePrimaryCtxRetain(const int **context, int device) {
  *context = &capabilities[device];
  return SUCCESS;
}

static int cuCtxSetCurrent(const int *context) {
  current_context = context ? context : capabilities;
  return SUCCESS;
}

// Memory

// Large blocks from calloc take no room until they are written. The block's own address is kept
// just before the aligned one.
static int cuMemHostAlloc(void **memory, size_t bytes) {
  char *block = calloc(1, bytes + ALIGNMENT);
  if (!block) return OUT_OF_MEMORY;
  *memory = block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
  ((void **)*memory)[-1] = block;
  return SUCCESS;
}

static int cuMemAllocFromPoolAsync(void **memory, size_t bytes) {
  return bytes > MEMORY ? OUT_OF_MEMORY : cuMemHostAlloc(memory, bytes);
}

static int cuMemAlloc(void **memory, size_t bytes) {
  return bytes ? cuMemAllocFromPoolAsync(memory, bytes) : INVALID_VALUE;
}

static int cuMemFree(void *memory) {
  if (memory) free(((void **)memory)[-1]);
  return SUCCESS;
}

static int cuMemHostGetDevicePointer(void **on_device, void *on_host) {
  *on_device = on_host;
  return SUCCESS;
}

static int cuMemPoolGetAttribute(void *pool, int attribute, uint64_t *value) {
  *value = 0;
  return SUCCESS;
}

static int cuMemcpyAsync(void *target, const void *source, size_t bytes) {
  memmove(target, source, bytes);
  return SUCCESS;
}

#define FILL(bits)                                                                              \
  static int cuMemsetD##bits##Async(uint##bits##_t *target, uint##bits##_t value, size_t count) { \
    if ((uintptr_t)target % sizeof value) return INVALID_VALUE;                                 \
    for (size_t index = 0; index < count; index++) target[index] = value;                       \
    return SUCCESS;                                                                             \
  }
FILL(8)
FILL(16)
FILL(32)

// Kernels

typedef struct {
  char *name;
  unsigned most_threads;
  int dynamic_shared_bytes;
} Kernel;

static int newest_ptx(void) {
  if (DRIVER_VERSION >= 12000) return 80 + (DRIVER_VERSION - 12000) / 10;
  return 70 + (DRIVER_VERSION - 11000) / 10;
}

// A module is its text.
static int cuModuleLoadDataEx(char **module, const char *ptx) {
  const char *version = strstr(ptx, ".version ");
  const char *target = strstr(ptx, ".target sm_");
  int major, minor, capability;
  if (!version || sscanf(version, ".version %d.%d", &major, &minor) != 2) return INVALID_PTX;
  if (!target || sscanf(target, ".target sm_%d", &capability) != 1) return INVALID_PTX;
  if (major * 10 + minor > newest_ptx()) return UNSUPPORTED_PTX_VERSION;
  if (capability > *current_context) return INVALID_PTX;
  *module = strdup(ptx);
  return SUCCESS;
}

static int cuModuleUnload(char *module) {
  free(module);
  return SUCCESS;
}

static int cuModuleGetGlobal(void) { return NOT_FOUND; }

// The most threads that a kernel's header declares, or else CUDA's limit.
static unsigned most_threads_of(const char *entry) {
  const char *declared = strstr(entry, ".maxntid ");
  if (!declared || declared > strchr(entry, '{')) return MOST_THREADS;
  unsigned x = 1, y = 1, z = 1;
  sscanf(declared, ".maxntid %u, %u, %u", &x, &y, &z);
  return x * y * z;
}

static int cuModuleGetFunction(Kernel **kernel, const char *module, const char *name) {
  char header[strlen(name) + sizeof ".entry ("];
  sprintf(header, ".entry %s(", name);
  const char *entry = strstr(module, header);
  if (!entry) return NOT_FOUND;
  *kernel = malloc(sizeof(Kernel));
  **kernel = (Kernel){strdup(name), most_threads_of(entry), USUAL_SHARED_BYTES};
  return SUCCESS;
}

static int cuFuncSetAttribute(Kernel *kernel, int attribute, int value) {
  const int most_dynamic_shared_bytes = 8;
  if (attribute != most_dynamic_shared_bytes) return SUCCESS;
  if (value > most_shared_bytes(*current_context)) return INVALID_VALUE;
  kernel->dynamic_shared_bytes = value;
  return SUCCESS;
}

static int is_within(uint64_t count, uint64_t most) { return count >= 1 && count <= most; }

static int log_file;

// Several processes may write to it, each a line at a time.
__attribute__((constructor)) static void open_log(void) {
  log_file = open(LOG, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
}

static int cuLaunchKernel(Kernel *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes) {
  uint64_t threads = (uint64_t)block_x * block_y * block_z;
  int grid_fits = is_within(grid_x, MOST_BLOCKS_IN_X) &&
                  is_within(grid_y, MOST_BLOCKS_IN_Y_OR_Z) &&
                  is_within(grid_z, MOST_BLOCKS_IN_Y_OR_Z);
  int block_fits = is_within(threads, MOST_THREADS) && threads <= kernel->most_threads &&
                   block_z <= MOST_THREADS_IN_Z;
  int fits = grid_fits && block_fits && shared_bytes <= (unsigned)kernel->dynamic_shared_bytes;
  dprintf(log_file, "%s %s %d %u %u %u %u %u %u %u\n", fits ? "launched" : "refused", kernel->name,
          (int)(current_context - capabilities), grid_x, grid_y, grid_z, block_x, block_y, block_z,
          shared_bytes);
  return fits ? SUCCESS : INVALID_VALUE;
}

static int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data) {
  function(data);
  return SUCCESS;
}

// IREE finds all other functions through this one. Each leaves out the last parameters if it has
// no use for them, which the calling conventions of x86-64 and AArch64 allow.
int cuGetProcAddress(const char *name, void **function) {
#define OWN(function) {#function, function}
  static const struct {
    const char *name;
    void *function;
  } functions[] = {
      OWN(cuCtxSetCurrent),
      OWN(cuDeviceGet),
      OWN(cuDeviceGetAttribute),
      OWN(cuDeviceGetCount),
      OWN(cuDeviceGetName),
      OWN(cuDeviceGetUuid),
      OWN(cuDevicePrimaryCtxRetain),
      OWN(cuDriverGetVersion),
      OWN(cuFuncSetAttribute),
      OWN(cuGetErrorName),
      OWN(cuGetErrorString),
      OWN(cuGetProcAddress),
      OWN(cuLaunchHostFunc),
      OWN(cuLaunchKernel),
      OWN(cuMemAlloc),
      OWN(cuMemAllocFromPoolAsync),
      OWN(cuMemFree),
      OWN(cuMemHostAlloc),
      OWN(cuMemHostGetDevicePointer),
      OWN(cuMemPoolGetAttribute),
      OWN(cuMemcpyAsync),
      OWN(cuMemsetD8Async),
      OWN(cuMemsetD16Async),
      OWN(cuMemsetD32Async),
      OWN(cuModuleGetFunction),
      OWN(cuModuleGetGlobal),
      OWN(cuModuleLoadDataEx),
      OWN(cuModuleUnload),
      {"cuMemAllocManaged", cuMemAlloc},
      {"cuMemFreeAsync", cuMemFree},
      {"cuMemFreeHost", cuMemFree},
      {"cuMemcpyHtoDAsync", cuMemcpyAsync},
      {"cuEventCreate", give_handle},
      {"cuMemPoolCreate", give_handle},
      {"cuStreamCreate", give_handle},
      {"cuDevicePrimaryCtxRelease", succeed},
      {"cuEventDestroy", succeed},
      {"cuEventQuery", succeed},
      {"cuEventRecord", succeed},
      {"cuEventSynchronize", succeed},
      {"cuInit", succeed},
      {"cuMemHostRegister", succeed},
      {"cuMemHostUnregister", succeed},
      {"cuMemPoolDestroy", succeed},
      {"cuMemPoolSetAttribute", succeed},
      {"cuMemPoolTrimTo", succeed},
      {"cuMemPrefetchAsync", succeed},
      {"cuStreamDestroy", succeed},
      {"cuStreamSynchronize", succeed},
      {"cuStreamWaitEvent", succeed},
  };
  // IREE asks for more than it calls, such as the functions for graphs.
  *function = refuse;
  for (size_t index = 0; index < sizeof functions / sizeof *functions; index++) {
    if (!strcmp(name, functions[index].name)) *function = functions[index].function;
  }
  return SUCCESS;
}
