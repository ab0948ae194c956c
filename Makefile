# make            builds build/onset, which runs from there
# make demo       runs the main job on a real program
# make test       runs the tests; FILTER='suite/*' picks some
# make install    installs under PREFIX, and DESTDIR
# make bench, lint, sanitize, fuzz: see docs/development.md

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DONSET_VERSION='"$(VERSION)"' -I.
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) -MMD -MP

# Static, since each shared library adds to the start of every wrapped command.
LIBRARIES ?= -Wl,-Bstatic -luring -lxxhash -lyajl_s -liberty -Wl,-Bdynamic
PREPARE_LIBRARIES := -ldw -lelf -lZydis -lxxhash -lz

# The preloaded probe has no C library, so nothing may call into one behind its back, whatever
# CFLAGS says. first_call.S explains the registers.
PROBE_FLAGS := -O2 -fPIC -fvisibility=hidden -ffunction-sections -mgeneral-regs-only -fno-lto \
	-fno-stack-protector -U_FORTIFY_SOURCE -fno-sanitize=all -fcf-protection=none
# initfirst runs it before other constructors. The next two each save the loader a mapping.
PROBE_LINK_FLAGS := -shared -nostdlib -Wl,-z,initfirst,-z,noseparate-code,-z,norelro \
	-Wl,-z,defs,-z,now,-z,noexecstack,--gc-sections,--hash-style=gnu,--version-script=probe/exports.map

SHARED_SOURCES := $(wildcard shm/*.c)
CACHE_SOURCES := $(addprefix collector/binary/,cache.c debug_file.c prepared.c)
ELF_SOURCES := $(filter-out $(CACHE_SOURCES),$(wildcard collector/binary/*.c))
CLI_SOURCES := $(wildcard collector/cli/*.c)
CORE_SOURCES := $(SHARED_SOURCES) $(wildcard formats/*.c) \
	$(filter-out $(CLI_SOURCES) $(ELF_SOURCES),$(wildcard collector/*/*.c))
PREPARE_SOURCES := $(ELF_SOURCES) $(filter-out %/cache.c,$(CACHE_SOURCES)) \
	$(addprefix formats/,containers.c error.c output_file.c)
WRITER_SOURCES := $(filter-out shm/ring_reader.c,$(SHARED_SOURCES))
PROBE_SOURCES := $(WRITER_SOURCES) $(filter-out probe/library.c,$(wildcard probe/*.c probe/*.S))
LIBRARY_SOURCES := $(WRITER_SOURCES) $(addprefix probe/,library.c recorder.c handover.c symbols.c)

objects = $(patsubst %,$(BUILD)/$(1)/%.o,$(2))

.PHONY: all install clean
all: $(BUILD)/onset $(BUILD)/libonset-prepare.so $(BUILD)/libonset-probe.so $(BUILD)/libonset.a

$(BUILD)/host/%.o: % Makefile
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden $(SANITIZERS) -c $< -o $@

$(BUILD)/guest/%.o: % Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(PROBE_FLAGS) -c $< -o $@

# Or the compiler would turn memcpy's own loop into a call of memcpy.
$(BUILD)/guest/probe/string.c.o: PROBE_FLAGS += -ffreestanding -fno-builtin
# stb_ds's hash function shifts into the sign bit.
$(BUILD)/host/formats/containers.c.o: override SANITIZERS += -fno-sanitize=shift

$(BUILD)/onset: $(call objects,host,$(CORE_SOURCES) $(CLI_SOURCES))
	$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/libonset-prepare.so: $(call objects,host,$(PREPARE_SOURCES))
	$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -shared $^ $(PREPARE_LIBRARIES) -o $@

$(BUILD)/libonset-probe.so: $(call objects,guest,$(PROBE_SOURCES)) probe/exports.map
	$(CC) $(PROBE_LINK_FLAGS) $(filter %.o,$^) -o $@

# One object, in which only the API is global, so that no name can clash with a program's.
$(BUILD)/libonset.a: $(call objects,guest,$(LIBRARY_SOURCES))
	$(CC) -r -nostdlib $^ -o $(BUILD)/guest/onset.o
	$(OBJCOPY) --localize-hidden $(BUILD)/guest/onset.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/guest/onset.o

install: all
	install -D -m 755 $(BUILD)/onset "$(DESTDIR)$(PREFIX)/bin/onset"
	install -D -m 755 scripts/onset-wrap "$(DESTDIR)$(PREFIX)/bin/onset-wrap"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/onset" $(BUILD)/libonset-*.so
	install -D -m 644 $(BUILD)/libonset.a "$(DESTDIR)$(PREFIX)/lib/libonset.a"
	install -D -m 644 probe/onset.h "$(DESTDIR)$(PREFIX)/include/onset.h"
	sed 's/@VERSION@/$(VERSION)/' probe/onset.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(PREFIX)/lib/pkgconfig/onset.pc"

clean:
	rm -rf $(BUILD)

-include tests/rules.mk
-include $(wildcard $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
