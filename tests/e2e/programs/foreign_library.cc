// Not CUDA, but with names like CUDA's, as cuDNN, curl and the inner WSL2 driver have.
extern "C" {

int cuInit() { return 0; }
int cuMemAlloc_v2() { return 0; }
int cudaMalloc() { return 0; }
int curl_easy_init() { return 0; }
const char* Layer() { return "inner"; }

}  // extern "C"
