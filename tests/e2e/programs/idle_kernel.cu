// Gives a program the fat binary that anything built by nvcc has.
__global__ void Idle() {}
