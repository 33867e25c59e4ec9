# make          build build/pyframetop
# make demo     install what the build needs, profile an example, leave build/demo.svg
# make test     install what the tests need and run them, plain and under ASan and UBSan
# make check    run the tests once, installing nothing; ARGS goes to Criterion
# make lint     formatters, linters, type checkers and the include rule
# make stress   repeat each fault REPEATS (200) times, then profile CPython's own tests
# make fuzz     fuzz each parser for FUZZ_SECONDS (600), or only the HARNESSES named
# make bench    the comparison with other profilers
# make install  the program, its manual and completions, below DESTDIR and PREFIX; also uninstall
# make static   build/pyframetop-static, which needs no other file
# make deb      a Debian package in build/

BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
JOBS := $(shell nproc)

LIBRARIES = glib-2.0 libdw libelf libunwind-ptrace libdeflate jansson zlib
# -isystem keeps our warnings out of the libraries' headers.
LIBRARY_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null))
COMPILE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Isrc -I$(BUILD) $(LIBRARY_CFLAGS) $(WARNINGS)
# As shared libraries these two would add a tenth to the start of every command, such as dump.
CURSES_ARCHIVES := $(wildcard $(foreach name,ncursesw tinfo,$(shell $(CC) -print-file-name=lib$(name).a 2>/dev/null)))
CURSES ?= $(if $(word 2,$(CURSES_ARCHIVES)),$(CURSES_ARCHIVES),$(shell pkg-config --libs ncursesw 2>/dev/null))
LDLIBS := -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) $(CURSES) -liberty -lm

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
CORE := $(call objects,src/*.c src/*/*.c) $(BUILD)/assets.o
COMMANDS := $(call objects,cmd/*.c)
TESTS := $(call objects,tests/unit/*.c tests/e2e/*.c tests/support/*.c)
INSTALL_TESTS := $(call objects,tests/install/*.c)
COMPLETIONS := $(addprefix $(BUILD)/completions/,bash zsh fish)

all: $(BUILD)/pyframetop $(COMPLETIONS)

$(BUILD)/pyframetop: $(COMMANDS) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c | packages
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

ASSETS = src/formats/assets
PAGE_STYLES = theme layout tables
# Each after those that it imports.
PAGE_SCRIPTS = dom data weights view boxes flame_paint flame lanes timeline summary table syntax detail main
$(BUILD)/assets.c: tools/embed $(wildcard $(ASSETS)/*.* $(ASSETS)/page/*)
	@mkdir -p $(@D)
	tools/embed asset_flamegraph_style $(ASSETS)/palette.css $(ASSETS)/flamegraph.css >$@.new
	tools/embed asset_flamegraph_script $(ASSETS)/labels.js $(ASSETS)/flamegraph.js >>$@.new
	tools/embed asset_diff_style $(ASSETS)/diff.css >>$@.new
	tools/embed asset_page $(ASSETS)/page/page.html >>$@.new
	tools/embed asset_page_style $(ASSETS)/palette.css $(PAGE_STYLES:%=$(ASSETS)/page/%.css) >>$@.new
	tools/embed asset_page_script $(ASSETS)/labels.js $(PAGE_SCRIPTS:%=$(ASSETS)/page/%.js) >>$@.new
	mv $@.new $@

$(TESTS) $(INSTALL_TESTS): COMPILE_FLAGS += -Itests
$(BUILD)/run-tests: $(TESTS) $(CORE)
$(BUILD)/run-install-tests: $(INSTALL_TESTS) $(call objects,tests/support/*.c) $(CORE)
$(BUILD)/run-tests $(BUILD)/run-install-tests:
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcriterion

$(BUILD)/print_tables: $(BUILD)/tools/layouts/print_tables.o $(BUILD)/src/cpython/layout_dwarf.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/make_recording: $(BUILD)/bench/make_recording.o $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/floor: $(BUILD)/bench/floor.o $(BUILD)/src/target/arch_x86_64.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

HARNESS_OBJECTS := $(call objects,$(filter-out %/make_images.c,$(wildcard tests/fuzz/*.c)))
FUZZ_OBJECTS := $(call objects,tests/fuzz/*.c)
$(FUZZ_OBJECTS): COMPILE_FLAGS += -Itests
$(BUILD)/make_images: $(call objects,tests/fuzz/make_images.c tests/fuzz/image.c) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=core_read -o $@ $^ $(LDLIBS)

# Only the product's own code guides the fuzzer.
$(CORE) $(COMMANDS): COMPILE_FLAGS += $(COVERAGE)
$(BUILD)/fuzzer: $(HARNESS_OBJECTS) $(filter-out %/pyframetop.o,$(COMMANDS)) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=core_read \
		-Wl,--export-dynamic-symbol=__jit_debug_descriptor -o $@ $^ $(LDLIBS)

STATIC := $(call objects,packaging/static/*.c) $(BUILD)/terminals.o
WRAPPED = $(shell awk -F ', *' '/^WRAP/ { print $$2 }' packaging/static/*.c)
TERMINALS = xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100 vt220

static:
	@tools/packages install build static
	$(MAKE) -j$(JOBS) $(BUILD)/pyframetop-static

$(BUILD)/pyframetop-static: $(COMMANDS) $(filter-out %/debuginfod.o,$(CORE)) $(STATIC)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ \
	    $(shell pkg-config --static --libs $(LIBRARIES) ncursesw) -liberty -lm

$(BUILD)/terminals.c: tools/embed
	@mkdir -p $(@D)
	set -e; for name in $(TERMINALS); do infocmp -0 -q -Q2 $$name; done >$@.txt
	tools/embed asset_terminals $@.txt >$@

$(COMPLETIONS): $(BUILD)/pyframetop tools/completions
	@mkdir -p $(@D)
	tools/completions $(@F) $< >$@

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d

install: all
	install -D -m 755 $(BUILD)/pyframetop "$(DESTDIR)$(BINDIR)/pyframetop"
	install -D -m 644 man/pyframetop.1 "$(DESTDIR)$(MANDIR)/man1/pyframetop.1"
	install -D -m 644 $(BUILD)/completions/bash "$(DESTDIR)$(BASHDIR)/pyframetop"
	install -D -m 644 $(BUILD)/completions/zsh "$(DESTDIR)$(ZSHDIR)/_pyframetop"
	install -D -m 644 $(BUILD)/completions/fish "$(DESTDIR)$(FISHDIR)/pyframetop.fish"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/pyframetop" "$(DESTDIR)$(MANDIR)/man1/pyframetop.1" \
	    "$(DESTDIR)$(BASHDIR)/pyframetop" "$(DESTDIR)$(ZSHDIR)/_pyframetop" "$(DESTDIR)$(FISHDIR)/pyframetop.fish"

deb:
	@tools/packages install build deb
	packaging/build-deb $(BUILD)

packages:
	@tools/packages require build

demo:
	@tools/packages install build demo
	$(MAKE) -j$(JOBS)
	$(BUILD)/pyframetop record -r 500 -o build/demo.svg -o build/demo.html -- python3 examples/wordcount.py
	@echo "Open build/demo.svg, or build/demo.html for the whole report, in a browser."

test:
	@tools/packages install build test static deb
	@tools/find-pythons build/pythons
	@tools/find-consumers build/consumers
	@$(MAKE) -s node_modules build/browser
	$(MAKE) -j$(JOBS) check
	$(MAKE) -j$(JOBS) check-install
	$(MAKE) -j$(JOBS) check BUILD=build/sanitized CFLAGS="-O1 -g $(SANITIZERS)"

REPEATS ?= 200
stress:
	@tools/packages install build test
	@tools/packages install stress
	@tools/find-pythons build/pythons
	PYFRAMETOP_REPEATS=$(REPEATS) $(MAKE) -j$(JOBS) check ARGS="--filter 'faults/*'"
	python3 bench/cpython_suite.py

FUZZ_SECONDS ?= 600
HARNESSES ?= $$(build/fuzz/fuzzer)
fuzz:
	@tools/packages install build test fuzz
	@tools/find-pythons build/pythons
	$(MAKE) -j$(JOBS) build/pyframetop build/make_images
	$(MAKE) -j$(JOBS) build/fuzz/fuzzer BUILD=build/fuzz CC=clang CFLAGS="-O1 -g $(SANITIZERS)" \
		COVERAGE=-fsanitize=fuzzer-no-link
	python3 tests/fuzz/seeds.py build build/fuzz/seeds
	printf '%s\n' $(HARNESSES) | xargs -n 1 -P $(JOBS) tools/fuzz $(FUZZ_SECONDS)

node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

build/browser:
	@tools/find-browser $@

# One test at a time: the targets are busy programs, and tests count on their getting a CPU.
# The failures are said again at the end, where a long log is read first.
run_tests = PYFRAMETOP_BUILD=$(BUILD) $(BUILD)/$(1) --jobs 1 --tap=$(BUILD)/$(1).tap $(ARGS) || \
	! grep -A 1 -e '^not ok' -e '^  - tests/' $(BUILD)/$(1).tap | cut -c -600
check: $(BUILD)/pyframetop $(BUILD)/run-tests
	@$(call run_tests,run-tests)

# Each way to install, from end to end.
check-install: all $(addprefix $(BUILD)/,pyframetop-static run-install-tests)
	if command -v dh >/dev/null; then packaging/build-deb $(BUILD) >$(BUILD)/deb.log 2>&1 || ! cat $(BUILD)/deb.log; fi
	@$(call run_tests,run-install-tests)

bench: node_modules build/browser $(BUILD)/make_recording $(BUILD)/pyframetop $(BUILD)/floor
	python3 bench/sampler.py
	python3 bench/programs.py
	python3 bench/short_lives.py
	python3 bench/top.py
	@tools/packages install bench
	python3 bench/check.py
	python3 bench/recording.py
	python3 bench/convert.py
	python3 bench/native.py
	python3 bench/jit.py
	python3 bench/dump.py
	node bench/pages.js

tracked = $(shell git ls-files --cached --others --exclude-standard $(1))
TIDY = $(addprefix tidy/,$(call tracked,'*.c'))

programs: all $(addprefix $(BUILD)/,pyframetop-static run-tests run-install-tests) $(FUZZ_OBJECTS)

lint:
	@tools/packages install build test static lint
	clang-format --dry-run --Werror $(call tracked,'*.c' '*.h')
	tools/check-includes
	$(MAKE) -j$(JOBS) BUILD=build/strict CC=gcc CFLAGS="-O2 -Werror" LDFLAGS=-Wl,--fatal-warnings programs
	$(MAKE) -j$(JOBS) BUILD=build/clang CC=clang CFLAGS=-Werror programs
	$(MAKE) -j$(JOBS) BUILD=build/strict $(TIDY)
	shellcheck .ci/run tests/targets/container.sh $(shell grep -l -d skip '^#!.*sh$$' tools/* packaging/*)
	flake8 $(call tracked,'*.py')
	mypy --strict --scripts-are-modules --cache-dir build/mypy $(call tracked,'*.py' ':!tests')
	$(MAKE) lint-pages
	mandoc -Tlint man/pyframetop.1

lint-pages: node_modules
	node_modules/.bin/prettier --log-level warn --check $(call tracked,'*.js' '*.css')
	node_modules/.bin/eslint --max-warnings 0 $(call tracked,'*.js')
	node_modules/.bin/tsc

tidy/%:
	clang-tidy --quiet $* -- $(COMPILE_FLAGS) -Itests

clean:
	rm -rf build

.DELETE_ON_ERROR:
.PHONY: all programs stress fuzz static install uninstall deb packages demo test check check-install lint lint-pages bench clean
-include $(BUILD)/tools/layouts/print_tables.d $(CORE:.o=.d) $(COMMANDS:.o=.d) $(TESTS:.o=.d) $(INSTALL_TESTS:.o=.d) $(STATIC:.o=.d) $(FUZZ_OBJECTS:.o=.d)
