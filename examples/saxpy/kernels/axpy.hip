#include <hip/hip_runtime.h>

#include "grid.h"

__global__ void axpy_kernel(int size, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) y[i] = a * x[i] + y[i];
}

extern "C" int launch_blocks(int size) { return blocks_for(size); }

// y = a * x + y, on the GPU. Returns a hipError_t.
extern "C" int scale_and_add(int size, float a, const float* x, float* y) {
  size_t bytes = size * sizeof(float);
  float* both = nullptr;
  hipError_t status = hipMalloc(&both, 2 * bytes);
  if (status == hipSuccess) status = hipMemcpy(both, x, bytes, hipMemcpyHostToDevice);
  if (status == hipSuccess) status = hipMemcpy(both + size, y, bytes, hipMemcpyHostToDevice);
  if (status == hipSuccess) {
    axpy_kernel<<<blocks_for(size), kBlockSize>>>(size, a, both, both + size);
    status = hipGetLastError();
  }
  if (status == hipSuccess) status = hipMemcpy(y, both + size, bytes, hipMemcpyDeviceToHost);
  hipError_t freed = hipFree(both);
  return status == hipSuccess ? freed : status;
}
