// A runtime that only says which one it is, as a wheel's copy with a hash in its name might.
extern "C" [[gnu::visibility("default")]] int cudaPeekAtLastError() { return RUNTIME_NUMBER; }
