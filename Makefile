# make            builds build/onset, which runs from there
# make demo       runs the main job on a real program
# make test       runs the tests; FILTER='suite/*' picks some
# make install    installs under PREFIX, and DESTDIR; make uninstall undoes it
# make deb, dist  build a Debian package, and a source archive: see docs/installing.md
# make probe      builds only what runs in a target, as for CC=aarch64-linux-gnu-gcc
# make bench, lint, sanitize, fuzz, test-systems: see docs/development.md

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef
# Without errno, sqrt is one instruction and needs no libm.
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DONSET_VERSION='"$(VERSION)"' -I. -fno-math-errno
# The rules that these write hold however BUILD is spelled.
DEPENDENCIES = -MMD -MP -MT '$$(BUILD)/$(@:$(patsubst ./%,%,$(BUILD:%/=%))/%=%)'
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) $(DEPENDENCIES)

# Static, since each shared library adds to the start of every wrapped command.
STATIC_LIBRARIES := -luring -lxxhash -lyajl_s -liberty -lmd -lz
LIBRARIES ?= -Wl,-Bstatic $(STATIC_LIBRARIES) -Wl,-Bdynamic
PREPARE_LIBRARIES := -ldw -lelf -lZydis -lxxhash -lz

# The preloaded probe has no C library, so nothing may call into one behind its back, whatever
# CFLAGS says. x86_64/handler.S explains the registers, and wrap_dlopen.c the sibling calls.
PROBE_FLAGS := -O2 -fPIC -fvisibility=hidden -ffunction-sections -mgeneral-regs-only -fno-lto \
	-foptimize-sibling-calls -fno-builtin-bcmp -fno-stack-protector -U_FORTIFY_SOURCE -fno-sanitize=all -fcf-protection=none
ARCH_MAKEFILES := $(wildcard probe/$(ARCH)/*.mk)
include $(ARCH_MAKEFILES)
# initfirst runs it before other constructors. The next two each save the loader a mapping.
PROBE_LINK_FLAGS := -shared -nostdlib -Wl,-z,initfirst,-z,noseparate-code,-z,norelro,-e,injected_entry \
	-Wl,-z,defs,-z,now,-z,noexecstack,--gc-sections,--hash-style=gnu,--version-script=probe/preload/exports.map

# Every product is made of whole folders, so a new file needs no entry here.
sources = $(wildcard $(addsuffix /*.c,$(1)) $(addsuffix /*.S,$(1)))
SHM_SOURCES := $(call sources,shm shm/*)
CORE_SOURCES := $(SHM_SOURCES) $(call sources,formats/* $(addprefix collector/,prepared analysis \
	reasons os injection injection/$(ARCH) launch rings modules prefetch cold perf waits \
	record compare order link report page export setup))
CLI_SOURCES := $(call sources,collector/cli)
ELF_SOURCES := $(call sources,collector/binary collector/binary/$(ARCH))
PREPARE_SOURCES := $(ELF_SOURCES) $(call sources,collector/prepared formats/base) shm/exec/notes.c
RECORDER_SOURCES := $(SHM_SOURCES) $(call sources,probe/core)
PROBE_SOURCES := $(RECORDER_SOURCES) $(call sources,probe/preload probe/injected probe/$(ARCH))
LAUNCHER_SOURCES := $(call sources,probe/prefetch probe/prefetch/$(ARCH) formats/prefetch) \
	shm/exec/path_search.c probe/preload/string.c

objects = $(patsubst %,$(BUILD)/$(1)/%.o,$(2))

.PHONY: all probe install uninstall deb dist clean
.DELETE_ON_ERROR:
all: $(addprefix $(BUILD)/,onset libonset-prepare.so onset.1 onset.bash onset.pc) probe
probe: $(BUILD)/libonset-probe.so $(BUILD)/libonset.a $(BUILD)/onset-node.cjs $(BUILD)/onset-prefetch

# Each side has a folder of objects, since both compile shm, with different flags.
$(BUILD)/collector/%.o: % Makefile | $(BUILD)/collector/requirements-met
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden $(SANITIZERS) -c $< -o $@

$(BUILD)/collector/requirements-met:
	@scripts/check-requirements $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS)
	@mkdir -p $(@D) && touch $@

$(BUILD)/probe/%.o: % Makefile $(ARCH_MAKEFILES)
	@mkdir -p $(@D)
	$(COMPILE) $(PROBE_FLAGS) -c $< -o $@

$(BUILD)/onset: $(call objects,collector,$(CORE_SOURCES) $(CLI_SOURCES) collector/main.c)
# This has onset's commands under another main, which turns their help and options into manuals.
$(BUILD)/collector/describe: \
	$(call objects,collector,$(CORE_SOURCES) $(CLI_SOURCES) $(call sources,collector/manual))
$(BUILD)/onset $(BUILD)/collector/describe:
	$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# A source that its list lacks must fail here, not at run time. A sanitizer's symbols stay undefined.
# The cache is keyed on the build id, so that comes last, where no LDFLAGS can undo it.
$(BUILD)/libonset-prepare.so: $(call objects,collector,$(PREPARE_SOURCES))
	$(CC) $(CFLAGS) $(or $(SANITIZERS),-z defs) $(LDFLAGS) -shared $^ $(PREPARE_LIBRARIES) \
		-Wl,--build-id=sha1 -o $@

$(BUILD)/libonset-probe.so: $(call objects,probe,$(PROBE_SOURCES)) probe/preload/exports.map
	$(CC) $(PROBE_LINK_FLAGS) $(filter %.o,$^) -o $@

# So that a recording follows the launcher's forks and its exec, whatever the compiler makes of them.
$(call objects,probe,$(call sources,probe/prefetch formats/prefetch)): PROBE_FLAGS += -DSYS_LEAVES_ROOM

$(BUILD)/onset-prefetch: $(call objects,probe,$(LAUNCHER_SOURCES))
	$(CC) -static -nostdlib -Wl,-z,noexecstack,--gc-sections,--build-id $^ -o $@

$(BUILD)/onset-node.cjs: probe/node/onset-node.cjs
	install -D -m 644 $< $@

# A member of libonset.a is one object in which only the API is global, so that no name can clash
# with a program's. A program pulls in only the members that it uses.
$(BUILD)/probe/onset.o: $(call objects,probe,$(RECORDER_SOURCES) $(call sources,probe/library/recording))
$(BUILD)/probe/spans.o: $(call objects,probe,$(call sources,probe/library/spans))
$(BUILD)/probe/onset.o $(BUILD)/probe/spans.o:
	$(CC) -r -nostdlib $^ -o $@
	$(OBJCOPY) --localize-hidden $@

$(BUILD)/libonset.a: $(BUILD)/probe/onset.o $(BUILD)/probe/spans.o \
	$(call objects,probe,$(call sources,probe/library))
	rm -f $@
	$(AR) rcs $@ $^

PACKAGING = BUILD="$(BUILD)" VERSION=$(VERSION) CC="$(CC)" scripts/packaging

$(BUILD)/onset.1: $(BUILD)/collector/describe scripts/packaging/onset.1.in $(wildcard scripts/onset-*) \
	$(BUILD)/onset-prefetch
	$(PACKAGING)/fill-in man >$@

$(BUILD)/onset.bash: $(BUILD)/collector/describe scripts/packaging/onset.bash.in
	$(PACKAGING)/fill-in completion >$@

$(BUILD)/onset.pc: probe/onset.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

# Through the environment, a path needs no quoting.
install uninstall: export PREFIX := $(PREFIX)
install: all
install uninstall:
	$(PACKAGING)/place-files $@

deb: all
	@$(PACKAGING)/make-deb $(STATIC_LIBRARIES) stb/stb_ds.h

dist:
	@$(PACKAGING)/make-dist

clean:
	rm -rf $(BUILD)

-include $(wildcard collector/*/assets.mk)
-include tests/rules.mk
-include $(shell find $(BUILD)/collector $(BUILD)/probe -name '*.d' 2>/dev/null)
