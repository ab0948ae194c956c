# The tests and the developers' targets. The top Makefile includes this.

# Target programs and tools are never sanitized, so the sanitized build shares the plain one's.
TARGETS ?= $(BUILD)/tests/targets
TARGET_FLAGS := -O2 -g -D_GNU_SOURCE -Wall -Iprobe
T := $(TARGETS)

FUZZ_EXERCISES := tests/fuzz/exercises.c tests/fuzz/llvm_exercise.c tests/fuzz/list_exercise.c
# A folder that is named after a processor is built only for that one.
OTHER_ARCH := $(filter-out $(ARCH),x86_64 aarch64)
SUITE_SOURCES := $(sort $(shell find tests -name '*_test.c' -not -path '*/$(OTHER_ARCH)/*')) \
	$(call sources,tests/support) $(FUZZ_EXERCISES)
ALL_OBJECTS := $(call objects,collector,$(CORE_SOURCES) $(ELF_SOURCES))
TEST_LIBRARIES := $(LIBRARIES) $(PREPARE_LIBRARIES)
LINKED_TARGETS := $(addprefix $(T)/,causes marks pages regions)
PLAIN_TARGETS := $(addprefix $(T)/,calls reader self_tracer family threads awkward own_code system_calls sandbox)
# Without a compiler there is no ARCH, until a target below has installed one.
-include tests/targets/$(ARCH)/rules.mk
TARGET_FILES := $(LINKED_TARGETS) $(LINKED_TARGETS:%=%-nopie) $(LINKED_TARGETS:%=%-static) \
	$(PLAIN_TARGETS) $(ARCH_TARGETS) $(addprefix $(T)/,calls-nopie calls-static reader-static calls-linked \
	exceptions loader libplugin.so libplugin2.so deny \
	audit check-stubs feed interleave kernel-offers forger many)

$(T)/.folder:
	mkdir -p $(T) && touch $@
$(TARGET_FILES): tests/targets/steps.h tests/rules.mk tests/targets/$(ARCH)/rules.mk | $(T)/.folder

$(PLAIN_TARGETS): $(T)/%: tests/targets/%.c
	$(CC) $(TARGET_FLAGS) -I. -fPIE -pie -pthread -Wl,-z,now $< -o $@
$(T)/deny $(T)/interleave $(T)/kernel-offers: $(T)/%: tests/tools/%.c
	$(CC) $(TARGET_FLAGS) $< -o $@
$(T)/calls-nopie: tests/targets/calls.c
	$(CC) $(TARGET_FLAGS) -fno-pie -no-pie $< -o $@
$(T)/calls-static $(T)/reader-static: $(T)/%-static: tests/targets/%.c
	$(CC) $(TARGET_FLAGS) -static $< -o $@
$(T)/calls-linked: tests/targets/calls.c $(T)/libplugin.so
	$(CC) $(TARGET_FLAGS) $< -L$(T) -Wl,--no-as-needed,-rpath,'$$ORIGIN' -lplugin -o $@
$(T)/forger: tests/targets/forger.c shm/ring.c $(wildcard shm/*.h)
	$(CC) $(TARGET_FLAGS) -I. $(filter %.c,$^) -o $@
$(T)/exceptions: tests/targets/exceptions.cc
	$(CXX) $(TARGET_FLAGS) -rdynamic $< -o $@
$(T)/own_code: tests/targets/$(ARCH)/own_code.h
$(T)/loader: tests/targets/loader.c
	$(CC) $(TARGET_FLAGS) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN' $< -o $@
$(T)/libplugin.so $(T)/libplugin2.so: tests/targets/plugin.c
	$(CC) $(TARGET_FLAGS) -fPIC -shared $< -o $@
$(LINKED_TARGETS) $(T)/many: $(T)/%: tests/targets/%.c $(BUILD)/libonset.a
	$(CC) $(TARGET_FLAGS) -pthread $< $(BUILD)/libonset.a -o $@
$(LINKED_TARGETS:%=%-nopie): $(T)/%-nopie: tests/targets/%.c $(BUILD)/libonset.a
	$(CC) $(TARGET_FLAGS) -pthread -fno-pie -no-pie $< $(BUILD)/libonset.a -o $@
$(LINKED_TARGETS:%=%-static): $(T)/%-static: tests/targets/%.c $(BUILD)/libonset.a
	$(CC) $(TARGET_FLAGS) -pthread -static $< $(BUILD)/libonset.a -o $@
$(T)/check-stubs: $(call objects,collector,$(call sources,tests/tools/check-stubs)) $(ALL_OBJECTS)
	$(CC) $(filter %.o,$^) $(TEST_LIBRARIES) -o $@
$(T)/audit $(T)/feed: $(T)/%: $(BUILD)/collector/tests/tools/%.c.o $(ALL_OBJECTS)
	$(CC) $(filter %.o,$^) $(TEST_LIBRARIES) -o $@

$(call objects,collector,$(SUITE_SOURCES)): COMPILE += $(SUITE_FLAGS)
$(BUILD)/tests/run: $(call objects,collector,$(SUITE_SOURCES)) $(ALL_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) $^ $(TEST_LIBRARIES) -lcriterion -pthread -o $@

$(BUILD)/fuzzer: $(call objects,collector,tests/fuzz/fuzzer.c $(FUZZ_EXERCISES)) $(ALL_OBJECTS)
	$(CC) $(SANITIZERS) -fsanitize=fuzzer $^ $(TEST_LIBRARIES) -o $@

# Each of these installs what is missing before it builds, so it can be the first command.
AGAIN = $(MAKE) --no-print-directory -j$(shell nproc)
PLACES = SOURCE="$(CURDIR)" BUILD="$(abspath $(BUILD))" TARGETS="$(abspath $(TARGETS))"
RUN_TESTS = $(PLACES) $(1)/tests/run $(if $(FILTER),--filter '$(FILTER)')
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: demo test aarch64 test-aarch64 test-systems targets sanitize fuzz bench lint format
targets: $(TARGET_FILES)

demo:
	@scripts/install-packages build
	@$(AGAIN) -s all
	@$(PLACES) scripts/demo

test:
	@scripts/install-packages build test
	@$(AGAIN) -s all targets $(BUILD)/tests/run
	@$(call RUN_TESTS,$(BUILD))

# The manuals are left out, since a program of the build writes them. The suites only start
# commands, and compile in under half the time without optimisation.
aarch64:
	@scripts/install-packages aarch64
	@system=$$(scripts/aarch64/fetch-root) && $(AGAIN) -s BUILD=$(BUILD)/aarch64 AR=aarch64-linux-gnu-ar \
		CC="aarch64-linux-gnu-gcc --sysroot=$$system/root" \
		CXX="aarch64-linux-gnu-g++ --sysroot=$$system/root" SUITE_FLAGS=-O0 \
		probe targets $(addprefix $(BUILD)/aarch64/,onset libonset-prepare.so tests/run)

test-aarch64: aarch64
	@$(PLACES) FILTER='$(FILTER)' scripts/aarch64/run-tests

test-systems:
	@SOURCE="$(CURDIR)" FILTER='$(FILTER)' scripts/systems/run $(SYSTEMS)

# Criterion lets a finding pass unless it aborts. It leaks, so only onset is checked for that.
# The suites that check planted times need a collector at its usual speed. The guide repeats commands
# of the other suites, as do the manual's examples. `stubs` and chromium spend their time outside
# onset, and one version of LLVM will do.
sanitize: FILTER ?= @(shm|formats|collector)_!(page_browser|planted|loading|stubs)/!(*_with_llvm_19|chromium_*|a_slow_collector_*)
sanitize:
	@scripts/install-packages build test
	@$(AGAIN) -s all targets
	@$(AGAIN) -s BUILD=$(BUILD)/sanitized SANITIZERS='$(SANITIZE)' CFLAGS='-O1 -g1' \
		all $(BUILD)/sanitized/tests/run
	@ASAN_OPTIONS=abort_on_error=1:detect_leaks=0 UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 \
		SOURCE="$(CURDIR)" BUILD="$(abspath $(BUILD))/sanitized" TARGETS="$(abspath $(TARGETS))" \
		$(BUILD)/sanitized/tests/run --filter '$(FILTER)'

FUZZ_SECONDS ?= 60
fuzz:
	@scripts/install-packages build fuzz
	@$(AGAIN) -s targets
	@$(AGAIN) -s BUILD=$(BUILD)/fuzz CC=clang SANITIZERS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(BUILD)/fuzz/fuzzer
	@$(PLACES) scripts/fuzz $(FUZZ_SECONDS)

bench:
	@scripts/install-packages build test llvm browser bench
	@$(AGAIN) -s all targets
	@$(PLACES) scripts/bench/run $(PARTS)

lint:
	@scripts/install-packages build test lint
	@scripts/lint $(SOURCE_FLAGS) -Iprobe -isystem /usr/lib/llvm-19/include

format:
	git ls-files '*.c' '*.h' '*.cc' '*.js' '*.mjs' | xargs clang-format -i
