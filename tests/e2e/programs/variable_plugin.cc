// A plug-in whose variable has the name of a function of libc that `stream_order` redirects.
extern "C" int puts(const char* text);

const char* volatile recv = nullptr;

int main() {
  recv = "kept";
  return puts(recv) < 0;
}
