// A runtime that only says which one it is.
extern "C" [[gnu::visibility("default")]] int cudaPeekAtLastError() { return RUNTIME_NUMBER; }
