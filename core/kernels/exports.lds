{ global: cuvet_*; local: *; };
