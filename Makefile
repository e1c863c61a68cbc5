# The user's CC, CPPFLAGS, CFLAGS and LDFLAGS come after ours, and are never changed.
PREFIX ?= /usr/local
LIBDIR ?= lib
CFLAGS ?= -O2 -g
B ?= build

VERSION := $(shell sed -n 's/.*CUDARESOLVE_VERSION "\(.*\)"/\1/p' preload/base/version.h)

# Without root, scripts/setup unpacks missing packages here.
DEPS := $(CURDIR)/build/deps/usr
OWN_CPPFLAGS = -D_GNU_SOURCE -Ipreload -Iprobe -idirafter '$(DEPS)/include'
OWN_CFLAGS = -std=gnu11 -Wall -Wextra -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
	-ffunction-sections -fdata-sections
OWN_LDFLAGS = -Wl,--gc-sections -L'$(DEPS)/lib'
STRICT = -Werror -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wundef -Wvla -Wwrite-strings -Wframe-larger-than=2048

# What runs at start-up is linked first, so that an idle process touches few of the library's pages.
CORE_SOURCES := $(wildcard $(patsubst %,preload/%/*.[cS],base log loader cuda places policy lock exec))
HOOK_SOURCES := preload/hook/entry.S $(wildcard preload/hook/*.c preload/hook/*/*.c)
SYSTEM_SOURCES := $(wildcard probe/system/*.c)
COMMON_SOURCES := $(wildcard probe/common/*.c) probe/knowledge/errors.c \
	$(filter-out %/unpack.c,$(SYSTEM_SOURCES))
PROBE_SOURCES := $(wildcard probe/smoke/*.c)
TOOL_SOURCES := $(filter-out $(COMMON_SOURCES), \
	$(wildcard $(patsubst %,probe/%/*.c,cli formats knowledge launch lock report system doctor doctor/*)))
SOURCES := $(CORE_SOURCES) $(HOOK_SOURCES) $(COMMON_SOURCES) $(PROBE_SOURCES) $(TOOL_SOURCES)
objects = $(patsubst %,$(B)/obj/%.o,$(basename $(1)))
CORE := $(call objects,$(CORE_SOURCES))

LIBRARY := $(B)/lib/libcudaresolve.so
PROBE := $(B)/bin/cudaresolve-probe
TOOL := $(B)/bin/cudaresolve

.PHONY: all library install uninstall dist dist-binary wheel clean
all: $(LIBRARY) $(PROBE) $(TOOL)
library: $(LIBRARY)

$(B)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS) $(LAST_CFLAGS) -MMD -MP -c $< -o $@

$(B)/obj/%.o: %.S
	@mkdir -p $(@D)
	$(CC) -Ipreload $(CPPFLAGS) -Wall $(CFLAGS) -MMD -MP -c $< -o $@

# What the library needs, whatever the user's flags say. Part of it runs while it is still being
# relocated, when a call through the PLT would crash. musl lacks the fortified functions.
LIBRARY_CFLAGS = -fPIC -fno-plt -fvisibility=hidden -U_FORTIFY_SOURCE -Wp,-U_FORTIFY_SOURCE
$(B)/obj/preload/%.o: LAST_CFLAGS = $(LIBRARY_CFLAGS)
$(B)/obj/preload/hook/freestanding.o: LAST_CFLAGS = $(LIBRARY_CFLAGS) -ffreestanding -fno-lto
$(B)/obj/probe/launch/enabling.o: probe/launch/restart.py
# The strict limit on frames is for a host's small stacks, and these never run on one.
$(B)/obj/probe/system/door.o $(B)/obj/probe/doctor/checks.o: LAST_CFLAGS = -Wframe-larger-than=16384

$(LIBRARY): $(call objects,$(HOOK_SOURCES)) $(CORE) preload/hook/exports.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) -shared -nostartfiles -Wl,-soname,$(@F) -Wl,-z,now -Wl,-z,defs \
		-Wl,-z,nodelete -Wl,-Bsymbolic -Wl,--version-script=preload/hook/exports.map $(filter %.o,$^) -o $@

# jansson and libarchive go in whole where they can, so that the programs run on nodes that lack them.
ARCHIVE_PARTS = archive zstd z lzma bz2 nettle
lacks_static = $(strip $(foreach name,$(1),$(if $(wildcard $(DEPS)/lib/lib$(name).a \
	$(filter /%,$(shell $(CC) -print-file-name=lib$(name).a))),,$(name))))
JANSSON ?= $(if $(call lacks_static,jansson),-ljansson,-l:libjansson.a)
LIBARCHIVE ?= $(if $(call lacks_static,$(ARCHIVE_PARTS)),-larchive -lz,$(ARCHIVE_PARTS:%=-l:lib%.a) -pthread)

$(PROBE): $(call objects,$(PROBE_SOURCES) $(COMMON_SOURCES)) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) $^ $(JANSSON) -ldl -lm -o $@

# So does libc, for the launcher: then no LD_PRELOAD or LD_LIBRARY_PATH can stop it from starting.
STATIC ?= $(shell mkdir -p $(@D) && echo 'int main(void) { return 0; }' | $(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) \
	-static-pie -xc - -xnone $(JANSSON) -Wl,-u,archive_read_support_format_zip $(LIBARCHIVE) -o $@ 2>/dev/null && echo -static-pie)

$(TOOL): $(call objects,$(TOOL_SOURCES) $(COMMON_SOURCES)) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) $(STATIC) $^ $(JANSSON) $(LIBARCHIVE) -o $@

# Through the environment, as a path may hold any character.
install uninstall: export TREE_STAGE = $(DESTDIR)
install uninstall: export TREE_PREFIX = $(PREFIX)
install uninstall: export TREE_LIBDIR = $(LIBDIR)
install: all
install uninstall:
	scripts/install-tree $@ '$(B)' $(VERSION) "$$TREE_STAGE" "$$TREE_PREFIX" "$$TREE_LIBDIR"

dist:
	@mkdir -p $(B)
	tar --sort=name --owner=0 --group=0 --exclude=__pycache__ --exclude='bazel-example/bazel-*' --exclude=bazel-example/cuda \
		--transform='s,^,cudaresolve-$(VERSION)/,S' -czf $(B)/cudaresolve-$(VERSION).tar.gz \
		Makefile README COPYING .ci .clang-format .clang-tidy .ruff.toml preload probe scripts tests man

# For glibc 2.17 and later. ARCH may name the other machine, given its cross compiler.
ARCH ?= $(shell uname -m)

dist-binary:
	+scripts/dist-binary '$(B)' $(ARCH) $(VERSION)

wheel: dist-binary
	CUDARESOLVE_TREE='$(abspath $(B))/cudaresolve-$(VERSION)-linux-$(ARCH)' \
		python3 -m pip wheel --quiet --no-deps --wheel-dir '$(B)' ./scripts/python

# Fetched files stay, as they are slow to get.
clean:
	rm -rf $(filter-out $(B)/cache $(B)/deps,$(wildcard $(B)/*))

include tests/tiers.mk
-include $(patsubst %.o,%.d,$(call objects,$(SOURCES)))
