// Drops the oldest samples by copying a buffer over itself. CUDA reports success.
constexpr int kWindow = 4096;

void slide(float* window, int step) {
  cudaMemcpy(window, window + step, (kWindow - step) * sizeof(float), cudaMemcpyDeviceToDevice);
}

int main() {
  float* window;
  cudaMalloc(&window, kWindow * sizeof(float));
  slide(window, 256);
  cudaFree(window);
}
