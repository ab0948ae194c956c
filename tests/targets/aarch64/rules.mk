# The target programs and tools that only AArch64 has.
ARCH_TARGETS := $(addprefix $(T)/,stubs stubs-nopie stubs-static words-guarded words-static write-copy)

$(T)/stubs: KIND := -nostartfiles
$(T)/stubs-nopie: KIND := -nostartfiles -fno-pie -no-pie
$(T)/stubs-static: KIND := -static -DIS_STATIC
$(T)/stubs $(T)/stubs-nopie $(T)/stubs-static: tests/targets/aarch64/stubs.c tests/targets/aarch64/shapes.S
	$(CC) $(TARGET_FLAGS) -I. -mbranch-protection=standard -pthread $(KIND) $(filter %.c %.S,$^) -o $@
$(T)/write-copy: $(BUILD)/collector/tests/tools/aarch64/write-copy.c.o $(ALL_OBJECTS)
	$(CC) $(filter %.o,$^) $(TEST_LIBRARIES) -o $@
# The helpers for atomics have no landing pads, which would leave the whole program unguarded.
$(T)/words.o: tests/targets/words.cc | $(T)/.folder
	$(CXX) -O2 -fno-inline -mbranch-protection=standard -mno-outline-atomics -c $< -o $@
$(T)/words-static: $(T)/words.o
	$(CXX) -static $< -o $@
$(T)/words-guarded: $(T)/words.o tests/targets/aarch64/guarded_start.c
	$(CC) -mbranch-protection=standard -nostartfiles $(filter %.o %.c,$^) -lstdc++ -lm -o $@
