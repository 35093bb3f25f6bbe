# make lint                  every check
# make tidy F="a.c b.c"      clang-tidy alone, on those files or on all that changed
# make format                rewrite C and Python in the project's layout

C_FILES = $(call files_under,tui include tests,*.[ch])
SHELL_SCRIPTS = $(shell grep -rlIE '^.!/(usr/)?bin/(env )?(ba)?sh' .ci docs tests tui 2>/dev/null)
RUFF = $(TOOLS)/venv/bin/ruff
LINTS := lint-format lint-python lint-shell lint-includes lint-transports lint-fuzzers tidy

.PHONY: lint format $(LINTS)
lint:
	@$(INSTALL_PACKAGES) build python lint
	@$(MAKE) -s $(VENV)
	+@$(PARALLEL_MAKE) --keep-going $(LINTS)

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-python:
	@$(RUFF) check -q .
	@$(RUFF) format -q --diff .

lint-shell:
	@shellcheck $(SHELL_SCRIPTS)

lint-includes:
	@python3 tests/tools/check_includes.py

lint-transports:
	@python3 tests/tools/check_transports.py

tidy: $(patsubst %.c,build/tidy/%.ok,$(or $(F),$(call files_under,tui,*.c)))

build/tidy/%.ok: %.c .clang-tidy
	$(call step,TIDY) clang-tidy --quiet $< -- $(WARD_CPPFLAGS) -fno-caret-diagnostics
	@$(CC) $(WARD_CPPFLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

-include $(call files_under,build/tidy,*.d)

format:
	@$(MAKE) -s $(VENV)
	@clang-format -i $(C_FILES)
	@$(RUFF) check -q --select I --fix .
	@$(RUFF) format -q .
