#ifndef CUVET_TOOLS_RULES_EMBEDDED_PAGE_H_
#define CUVET_TOOLS_RULES_EMBEDDED_PAGE_H_

// Defines the C string `name` as the text of a file, which the target must list among its
// additional_compiler_inputs.
#define CUVET_EMBED_PAGE(name, path)                                       \
  asm(".pushsection .rodata." #name ", \"a\"\n" #name ":\n.incbin \"" path \
      "\"\n.byte 0\n.popsection");                                         \
  extern "C" [[gnu::visibility("hidden")]] const char name[]

#endif  // CUVET_TOOLS_RULES_EMBEDDED_PAGE_H_
