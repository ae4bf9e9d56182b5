// For the test of line tables, which knows these lines by their numbers.
__device__ __forceinline__ int Fetch(const int* from) { return *from; }

__global__ void Twice(const int* in, int* out) {
  const int value = Fetch(in);
  *out = 2 * value;
}
