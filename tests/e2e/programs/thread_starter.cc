// Starts a thread before cuvet's own constructor has run.
#include <unistd.h>

#include <thread>

[[gnu::constructor]] static void OnLoad() { std::thread(pause).detach(); }
