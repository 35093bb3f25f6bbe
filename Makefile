# make              build/ward
# make demo         install what is missing, build, and start the demo
# make test         install what is missing, build, and run the tests
# make sanitized    build/san/ward, with every warning an error, under ASan and UBSan
# make unit         the C unit tests; T=filter runs tests/unit/test_filter.c alone
# make test-python  some tests of the binary: ARGS="tests/app/test_harness.py -k terminal"
# make servers      keep a PostgreSQL and a broker running for many test runs
# make test-interop the tests against Spring Kafka, Kafka Connect and Kafka Streams
# make lint         check layout, static analysis and the order of includes
# make format       rewrite the sources in the project's layout
#
# Sources are found by wildcard. A folder adds targets in a *.mk file of its own.

VERSION := 0.1.0
TOOLS ?= build/tools
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

# A target that installs packages builds in a second make, which sees the new libraries.
INSTALL_PACKAGES := tests/tools/install-packages
PARALLEL_MAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

LIBRARIES := glib-2.0 gio-2.0 gio-unix-2.0 ncursesw libpq rdkafka librabbitmq jansson libcurl libmicrohttpd hiredis

# A missing library is reported once, by build/libraries.ok, and only if something is compiled.
pkg = $(shell $(PKG_CONFIG) $(1) 2>/dev/null)
files_under = $(sort $(shell find $(1) -type f -name '$(2)' 2>/dev/null))

# Not hiredis's flags, which would put its read.h and alloc.h in every file's way.
WARD_CPPFLAGS := -std=c11 -D_GNU_SOURCE -DWARD_VERSION='"$(VERSION)"' -Iinclude \
	$(patsubst -I%,-isystem %,$(call pkg,--cflags $(filter-out hiredis,$(LIBRARIES))))
WARD_LIBS := $(call pkg,--libs $(LIBRARIES)) -lm

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef \
	-Wformat-security -Wpointer-arith -Wwrite-strings
SANITIZED_CFLAGS := -O0 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
# With GCC's shared runtimes UBSan ignores log_path, where the tests look for reports.
SANITIZED_LDFLAGS = $(if $(findstring clang,$(shell $(CC) --version)),,-static-libasan -static-libubsan)

MAIN := tui/app/main.c
SOURCES := $(filter-out $(MAIN),$(call files_under,tui,*.c)) build/embedded_files.c
EMBEDDED := $(sort $(call files_under,tui/store,*.sql) tui/store/functions.order \
	$(wildcard themes/*.ini tui/console/*.ini))
UNIT_TESTS := $(patsubst tests/unit/%.c,build/san/unit/%,$(wildcard tests/unit/test_$(or $(T),*).c))

OBJECTS := $(SOURCES:%.c=build/obj/%.o)
SANITIZED_OBJECTS := $(SOURCES:%.c=build/san/obj/%.o)

.PHONY: all deps demo sanitized unit clean FORCE
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-print-directory

all: $(if $(wildcard $(MAIN)),build/ward,build/libward.a)
sanitized: $(if $(wildcard $(MAIN)),build/san/ward,build/san/libward.a)

deps:
	@$(INSTALL_PACKAGES) build

demo:
	@$(INSTALL_PACKAGES) build postgres
	+@$(PARALLEL_MAKE) build/ward
	@build/ward demo

clean:
	rm -rf build

# `make V=1` shows whole commands.
step = $(if $(V),,@echo '  $(1) $@';) mkdir -p $(@D);

# Compiling

build/libraries.ok:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LIBRARIES) || \
		{ echo 'hint: `make deps` installs or names what the build needs' >&2; exit 1; }
	@mkdir -p $(@D); touch $@

build/obj/%.o: %.c | build/libraries.ok
	$(call step,CC) $(CC) $(WARD_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c $< -o $@

build/san/obj/%.o: %.c | build/libraries.ok
	$(call step,CC) $(CC) $(WARD_CPPFLAGS) $(WARNINGS) $(SANITIZED_CFLAGS) -MMD -MP -c $< -o $@

build/ward: build/obj/$(MAIN:.c=.o) $(OBJECTS) build/sources.list
	$(call step,LD) $(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(WARD_LIBS) -o $@

build/san/ward: build/san/obj/$(MAIN:.c=.o) $(SANITIZED_OBJECTS) build/sources.list
	$(call step,LD) $(CC) $(SANITIZED_CFLAGS) $(SANITIZED_LDFLAGS) $(filter %.o,$^) \
		$(WARD_LIBS) -o $@

# Appending (q), because two folders may hold files of one name.
build/libward.a: $(OBJECTS)
build/san/libward.a: $(SANITIZED_OBJECTS)
build/libward.a build/san/libward.a: build/sources.list
	$(call step,AR) rm -f $@; $(AR) qcs $@ $(filter %.o,$^)

-include $(call files_under,build/obj build/san/obj,*.d)

# A list changes only when a file comes or goes, which timestamps alone would miss.
build/sources.list: LIST = $(SOURCES)
build/embedded.list: LIST = $(EMBEDDED)
build/sources.list build/embedded.list: FORCE
	@mkdir -p $(@D); echo '$(LIST)' | cmp -s - $@ || echo '$(LIST)' >$@

build/embedded_files.c: $(EMBEDDED) build/embedded.list
	$(call step,GEN) { \
		echo '#include "ward/core/embedded.h"'; \
		echo 'const EmbeddedFile embedded_files[] = {'; \
		for file in $(EMBEDDED); do \
			echo "{\"$$file\", \"\""; \
			od -An -v -to1 "$$file" | sed 's/ *$$//; s/  */\\/g; s/.*/"&"/'; \
			echo '},'; \
		done; \
		echo '{NULL, NULL}};'; \
	} >$@

# Unit tests

.PRECIOUS: build/san/obj/%.o
build/san/unit/%: build/san/obj/tests/unit/%.o build/san/libward.a
	$(call step,LD) $(CC) $(SANITIZED_CFLAGS) $^ $(WARD_LIBS) $(call pkg,--libs cmocka) -o $@

# Without G_SLICE, GLib before 2.76 pools small blocks and hides their leaks.
unit: $(UNIT_TESTS)
	$(if $(T),$(if $^,,$(error there is no tests/unit/test_$(T).c)))
	@failed=; for test in $^; do \
		if G_SLICE=always-malloc G_DEBUG=fatal-criticals $$test >$$test.log 2>&1; \
		then echo "$${test##*/}: $$(grep -c '^\[ *OK \]' $$test.log) passed"; \
		else grep -v '^\[ *\(RUN\|OK\) *\]' $$test.log; failed="$$failed $${test##*/}"; fi; \
	done; \
	[ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

# tools.mk is first because the others name its stamps as prerequisites.
include tests/tools/tools.mk
include $(filter-out tests/tools/tools.mk,$(wildcard tests/*/*.mk tests/*/*/*.mk tui/*/*.mk))
