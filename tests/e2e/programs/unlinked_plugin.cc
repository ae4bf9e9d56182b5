// Calls NCCL without linking to one.
extern "C" int ncclGroupStart();

int main() { return ncclGroupStart(); }
