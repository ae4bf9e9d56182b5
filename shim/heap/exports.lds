/* Without versions, so that a reference to any version of glibc's functions binds to these. */
{
  global: CuvetHeapFinder; *alloc*; *memalign; free;
  local: *;
};
