// Gives a kernel the host's copy of the weights. CUDA reports only an illegal address, and later.
#include <vector>

__global__ void weigh(float* values, const float* weights) {
  values[threadIdx.x] *= weights[threadIdx.x];
}

int main() {
  const std::vector<float> weights(256, 0.5f);
  const size_t bytes = weights.size() * sizeof(float);
  float* values;
  float* device_weights;
  cudaMalloc(&values, bytes);
  cudaMalloc(&device_weights, bytes);
  cudaMemcpy(device_weights, weights.data(), bytes, cudaMemcpyHostToDevice);

  weigh<<<1, 256>>>(values, weights.data());
  cudaDeviceSynchronize();
}
