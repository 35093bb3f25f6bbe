# make fuzz                            each libFuzzer target in turn, for 15 seconds
# make fuzz T=avro FUZZ_SECONDS=600    fuzz_avro.c alone, for longer

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 15
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,build/fuzz/bin/%,$(wildcard tests/fuzz/fuzz_$(or $(T),*).c))

# What parses, and what that needs in order to link. outside.c stands in for HTTP, so that no input
# reaches the network.
FUZZED := $(filter-out tui/io/hook/http.c,$(call files_under,tui/core tui/io tui/store tui/transport,*.c)) \
	build/embedded_files.c tui/console/errands/program_words.c tests/fuzz/fuzzing.c tests/fuzz/outside.c

build/fuzz/obj/%.o: %.c | build/libraries.ok
	$(call step,CC) $(FUZZ_CC) $(WARD_CPPFLAGS) $(WARNINGS) $(FUZZ_CFLAGS) -MMD -MP -c $< -o $@

build/fuzz/libward.a: $(patsubst %.c,build/fuzz/obj/%.o,$(FUZZED))
	$(call step,AR) rm -f $@; $(AR) qcs $@ $^

.PRECIOUS: build/fuzz/obj/%.o
build/fuzz/bin/%: build/fuzz/obj/tests/fuzz/fuzz_%.o build/fuzz/libward.a
	$(call step,LD) $(FUZZ_CC) $(FUZZ_CFLAGS) $^ $(WARD_LIBS) -o $@

-include $(call files_under,build/fuzz/obj,*.d)

.PHONY: fuzz
fuzz:
	$(if $(FUZZERS),,$(error there is no tests/fuzz/fuzz_$(T).c))
	@$(INSTALL_PACKAGES) build fuzz
	+@$(PARALLEL_MAKE) -s $(FUZZERS)
	@tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

# Part of `make lint`, so that a target cannot rot between runs. It needs no libFuzzer.
lint-fuzzers:
	@$(CC) $(WARD_CPPFLAGS) $(WARNINGS) -Werror -fsyntax-only $(wildcard tests/fuzz/*.c)
