// Swaps the grid and the block, which works until the input passes 262,144 elements.
__global__ void scale(float* values, int count, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= factor;
}

int main() {
  const int count = 1'000'000;
  float* values;
  cudaMalloc(&values, count * sizeof(float));

  const int threads = 256;
  const int blocks = (count + threads - 1) / threads;
  scale<<<threads, blocks>>>(values, count, 0.5f);
  cudaFree(values);
}
