// Keeps a pointer into a buffer, and reads through it after the buffer has grown and moved.
struct Buffer {
  int* data = nullptr;
  size_t bytes = 0;
};

void grow(Buffer& buffer, size_t bytes) {
  int* larger;
  cudaMalloc(&larger, bytes);
  cudaMemcpy(larger, buffer.data, buffer.bytes, cudaMemcpyDeviceToDevice);
  cudaFree(buffer.data);
  buffer = {larger, bytes};
}

int main() {
  Buffer tokens;
  grow(tokens, 4096);
  const int* prompt = tokens.data + 16;
  grow(tokens, 8192);

  int first_token;
  cudaMemcpy(&first_token, prompt, sizeof(first_token), cudaMemcpyDeviceToHost);
  cudaFree(tokens.data);
}
