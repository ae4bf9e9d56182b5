libcudart.so.13 { global: cuda*; local: *; };
