# Or each atomic operation would call a helper in libgcc, which needs the C library.
PROBE_FLAGS += -mno-outline-atomics
# A program keeps its BTI mark only if every object in its link has it, and libonset.a is plain C.
PROBE_FLAGS += -mbranch-protection=bti
# Go's signal handler takes x28 for the goroutine, wherever the signal finds a thread.
PROBE_FLAGS += -ffixed-x28
