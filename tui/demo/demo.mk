DEMO_FILES := $(wildcard tui/demo/*.ini tui/demo/*.sql)
EMBEDDED := $(sort $(EMBEDDED) $(DEMO_FILES))
build/embedded_files.c: $(DEMO_FILES)
