/* The driver's functions and dlsym stay in the base version, which any reference matches. glibc
   also binds references without a version to the first one named here, so that one has no export
   of CUDA's. */
CUVET { global: _ZN5torch8autograd6Engine7execute*; _ZN3c1027reportMemoryUsageToProfiler*; local: _Z*; _init; _fini; };
libcudart.so.11.0 {};
libcudart.so.12 {};
libcudart.so.13 {};
