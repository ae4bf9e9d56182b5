// Launches a grid of no blocks, which runtimes before CUDA 13 reject by themselves.
__global__ void Idle() {}

int main() {
  Idle<<<1, 1>>>();
  Idle<<<0, 1>>>();
}
