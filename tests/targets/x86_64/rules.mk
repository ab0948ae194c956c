# The target programs that only x86-64 has.
PLAIN_TARGETS += $(T)/x86_64
ARCH_TARGETS := $(addprefix $(T)/,entries entries-nopie stubs)

$(T)/entries: tests/targets/entries.S
	$(CC) -pie $< -o $@
$(T)/entries-nopie: tests/targets/entries.S
	$(CC) -fno-pie -no-pie $< -o $@
$(T)/stubs: tests/targets/stubs.cc
	$(CXX) $(TARGET_FLAGS) -fnon-call-exceptions -pthread -Wl,-z,now $< -o $@
