// The deep check: does a kernel run on the first visible GPU, and give the right answer?
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

__global__ void fill(unsigned* out, unsigned size) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) out[i] = i * i + 7u;
}

static bool failed(hipError_t status) {
  if (status != hipSuccess) std::fprintf(stderr, "%s\n", hipGetErrorName(status));
  return status != hipSuccess;
}

int main() {
  const unsigned size = 1u << 20;
  int devices = 0;
  unsigned* out = nullptr;
  if (failed(hipGetDeviceCount(&devices)) || failed(hipMalloc(&out, size * sizeof(unsigned)))) return 1;
  fill<<<size / 256, 256>>>(out, size);
  if (failed(hipGetLastError())) return 1;
  std::vector<unsigned> values(size);
  if (failed(hipMemcpy(values.data(), out, size * sizeof(unsigned), hipMemcpyDeviceToHost))) return 1;
  unsigned long long sum = 0;
  for (unsigned value : values) sum += value;
  std::printf("%llu\n", sum);
  return 0;
}
