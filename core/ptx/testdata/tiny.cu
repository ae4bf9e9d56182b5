// The tests pack this in each way that nvcc can.

extern "C" __global__ void Store(int* out) {
  *out = 1;  // STORE
}
