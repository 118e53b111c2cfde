# Builds, checks and packages mdpd. docs/development.md describes the targets and variables.

SHELL := bash
.SHELLFLAGS := -o pipefail -c

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PYTHON ?= /usr/bin/python3
SUITE ?= *
FUZZ_SECONDS ?= 10

# Use every core, unless -j says otherwise or several goals must keep their order.
ifeq ($(MAKELEVEL)$(word 2,$(MAKECMDGOALS)),0)
MAKEFLAGS += --jobs=$(shell nproc)
endif

# ---- Variants: each has its own build directory. ----

SANITIZERS_address := address,undefined,float-cast-overflow
SANITIZERS_thread := thread
SANITIZERS_fuzz := $(SANITIZERS_address),fuzzer-no-link

ifeq ($(SANITIZE),)
BUILD ?= build
CFLAGS ?= -O3 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
else ifdef SANITIZERS_$(SANITIZE)
BUILD ?= build/$(SANITIZE)
CFLAGS ?= -O1 -g -fno-omit-frame-pointer
VARIANT := -DMDP_SANITIZED -fsanitize=$(SANITIZERS_$(SANITIZE)) -fno-sanitize-recover=all
export TSAN_OPTIONS ?= halt_on_error=1
export UBSAN_OPTIONS ?= print_stacktrace=1
else
$(error SANITIZE is "address" or "thread", not "$(SANITIZE)")
endif

# ---- Flags. They expand late, since pkg-config may be installed only during this run. ----

VERSION := $(shell sed -n 's/.*define MDP_VERSION "\(.*\)"/\1/p' core/mdp.h)
SONAME := libmdp.so.$(firstword $(subst ., ,$(VERSION)))
CORE_MODULES := openblas lapacke clp
MODULES := $(CORE_MODULES) jansson libutf8proc zlib libzip libsodium libmicrohttpd sqlite3 libpq

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla $(if $(WERROR),-Werror)
INCLUDES = $(eval INCLUDES := -I. -D_GNU_SOURCE -isystem /usr/include/suitesparse \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MODULES))))$(INCLUDES)
# Without contraction, every processor rounds alike and so gives the same answer.
CODE := -pthread -fPIC -fno-semantic-interposition -ffp-contract=off -fno-math-errno \
	-fno-trapping-math
COMPILE = $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CODE) $(VARIANT) $(CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(CC) -pthread $(VARIANT) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@
CORE_LIBRARIES = $(shell pkg-config --libs $(CORE_MODULES)) -lklu -lm
# GCC 16's C++ runtime is newer than Debian's, so the few functions used are linked in, unexported.
CXX_RUNTIME := -static-libgcc -Wl,--exclude-libs,libstdc++.a,-Bstatic -lstdc++ -Wl,-Bdynamic
LIBRARIES = $(shell pkg-config --libs $(MODULES)) -lklu -lcsv $(CXX_RUNTIME) -lm

files = $(sort $(shell find $(1) -type f 2>/dev/null))
sources = $(filter %.c %.cpp,$(call files,$(1)))
objects = $(patsubst %,$(BUILD)/%.o,$(1))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all run test test-unit test-http test-browser test-packaging fuzz run-fuzzers soak bench \
	lint format install uninstall deb clean check-compiler

# ---- Building ----

all: $(BUILD)/mdpd $(BUILD)/$(SONAME)

ARCHIVES := $(BUILD)/libapi.a $(BUILD)/libcore.a

$(BUILD)/mdpd: $(call objects,$(call sources,server)) $(BUILD)/web_assets.o $(ARCHIVES)
	@echo "  LINK  $@"
	@$(LINK) $^ $(LIBRARIES)

$(BUILD)/$(SONAME): $(call objects,$(call sources,core))
	@echo "  LINK  $@"
	@echo '{ global: mdp_*; local: *; };' >$@.exports
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,$@.exports $^ $(CORE_LIBRARIES)

$(BUILD)/libcore.a: $(call objects,$(call sources,core))
$(BUILD)/libapi.a: $(call objects,$(call sources,api))
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^

# Clang builds only the fuzz targets.
MIN_COMPILER := __GNUC__ >= 16 || __clang_major__ >= 22
check-compiler:
	@for compiler in '$(CC)' '$(CXX)'; do \
		printf '#if !($(MIN_COMPILER))\n#error\n#endif\n' | $$compiler -E -x c - &>/dev/null || { \
		echo "mdpd needs GCC 16 or later, but $$compiler is version" \
			"$$($$compiler -dumpversion 2>/dev/null || echo unknown)." \
			"Set CC and CXX to GCC 16: see docs/install.md." >&2; exit 1; }; done

$(BUILD)/%.c.o: %.c | packages-build
	@echo "  CC    $<" && mkdir -p $(@D)
	@$(CC) -std=c23 $(if $(filter tests/%,$<),,-Wmissing-prototypes) $(COMPILE)

# The page's files. Each is served under its path in server/web, or else under its base name.
WEB_ASSETS := server/web/index.html $(filter %.js %.css %.svg,$(call files,server/web)) \
	api/examples/maintenance.json api/examples/shop.json /usr/share/javascript/chart.js/chart.min.js
asset_name = $(if $(filter server/web/%,$(1)),$(1:server/web/%=%),$(notdir $(1)))

$(BUILD)/web_assets.c: Makefile $(shell find server/web -type d)
	@mkdir -p $(@D) && { printf '#include "server/resources/assets.h"\nconst WebAsset WEB_ASSETS[] = {\n'; \
		printf '{"%s", (const unsigned char[]){\n#embed "%s" suffix(, 0)\n}},\n' \
			$(foreach path,$(WEB_ASSETS),$(call asset_name,$(path)) $(abspath $(path))); \
		printf '{}};\n'; } >$@

$(BUILD)/web_assets.o: $(BUILD)/web_assets.c $(filter-out /%,$(WEB_ASSETS)) | packages-build
	@$(CC) -std=c23 $(COMPILE)

$(BUILD)/%.cpp.o: %.cpp | packages-build
	@echo "  CXX   $<" && mkdir -p $(@D)
	@$(CXX) -std=c++23 $(COMPILE)

-include $(filter %.d,$(call files,$(addprefix $(BUILD)/,core api server tests)))

PACKAGE_GROUPS := $(addprefix packages-,build run test postgresql browser packaging fuzz bench \
	lint deb)
.PHONY: $(PACKAGE_GROUPS)
$(PACKAGE_GROUPS): packages-%:
	@docker/install-packages $*
packages-build: | check-compiler

clean:
	rm -rf $(BUILD)

# ---- Running and testing ----

URL := http://$(or $(MDPD_LISTEN),127.0.0.1:8080)

run: $(BUILD)/mdpd | packages-run
	@echo "Try this from another terminal in this directory:"
	@echo "  curl $(URL)/v1/solve -d @api/examples/maintenance.json"
	@echo "or open $(URL) in a browser. Ctrl-C stops the daemon."
	@exec $< serve

PYTHON_TESTS := test-http test-browser test-packaging
$(PYTHON_TESTS) soak bench: export MDPD = $(abspath $(BUILD)/mdpd)

test: test-unit test-http
# One after the other, so that their reports do not mix.
test-http: | $(if $(filter test,$(MAKECMDGOALS)),test-unit)

UNIT_SOURCES := $(call sources,tests/unit)
UNIT_SUITES := $(shell find tests/unit -name 'test_$(SUITE).c' | sort)
UNIT_HELPERS := $(foreach file,$(UNIT_SOURCES),$(if $(findstring /test_,$(file)),,$(file)))

$(BUILD)/libunit.a: $(call objects,$(UNIT_HELPERS))
$(call objects,$(UNIT_SOURCES)): | packages-test
$(BUILD)/tests/unit/%.test: $(BUILD)/tests/unit/%.c.o $(BUILD)/libunit.a $(ARCHIVES)
	@$(LINK) $^ $(LIBRARIES) $(shell pkg-config --libs check)

test-unit: $(UNIT_SUITES:%.c=$(BUILD)/%.test)
	$(if $^,,$(error No suite is named tests/unit/test_$(SUITE).c))
	@status=0; for suite in $^; do $$suite || status=1; done; exit $$status

test-browser: | packages-browser
test-packaging: all | packages-packaging packages-deb
$(PYTHON_TESTS): test-%: $(BUILD)/mdpd | packages-test
	$(if $(shell find tests/$* -name 'test_$(SUITE).py'),,$(error tests/$* has no test_$(SUITE).py))
	PYTHONPATH=tests/http $(PYTHON) -m unittest discover -s tests/$* -p 'test_$(SUITE).py'

fuzz: | packages-fuzz
	@$(MAKE) --no-print-directory SANITIZE=fuzz CC=clang-22 CXX=clang++-22 run-fuzzers

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_$(SUITE).c))

$(BUILD)/libfuzz.a: $(call objects,$(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c)))
$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.c.o $(BUILD)/libfuzz.a $(ARCHIVES)
	@$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES)

run-fuzzers: $(FUZZERS:%=run-fuzzer-%)
	$(if $^,,$(error No fuzz target is named tests/fuzz/fuzz_$(SUITE).c))

run-fuzzer-%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$<- \
		$(BUILD)/corpus/$* tests/fuzz/seeds/$* 2>$<.log || { tail -n 60 $<.log; exit 1; }
	@echo "fuzz_$*: $$(tail -n 1 $<.log)"

SOAKS = $(shell grep -ls __main__ tests/soak/$(SUITE).py)

soak: $(BUILD)/mdpd | packages-test packages-postgresql
	$(if $(SOAKS),,$(error No soak run is named tests/soak/$(SUITE).py))
	@status=0; for soak in $(SOAKS); do echo "==== $$soak"; \
		PYTHONPATH=tests/http $(PYTHON) $$soak $(SOAK_FLAGS) || status=1; done; exit $$status

bench: $(BUILD)/mdpd | packages-test packages-bench
	tests/bench/run.sh

# ---- Style ----

# Programs that use libmdp are checked against the headers under their installed names.
lint format: | packages-build packages-test packages-lint
	@$(call install_headers,$(BUILD))
	@C_FLAGS='$(WARNINGS) $(INCLUDES) -isystem $(BUILD)/include' .ci/style $@ $(FILES)

# ---- Shipping ----

INSTALLED := $(addprefix $(PREFIX)/,bin/mdpd include/mdp.h include/mdp_templates.h \
	include/mdp_program.h share/man/man1/mdpd.1 lib/systemd/system/mdpd.service) \
	$(addprefix $(LIBDIR)/,$(SONAME) libmdp.so pkgconfig/mdp.pc)
FILL := sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|; s|"core/|"|'
save = install -Dm644 /dev/stdin '$(DESTDIR)$(1)'
install_headers = $(FILL) core/mdp.h | $(call save,$(1)/include/mdp.h) && \
	$(FILL) core/mdp_program.h | $(call save,$(1)/include/mdp_program.h) && \
	$(FILL) core/templates/templates.h | $(call save,$(1)/include/mdp_templates.h)

install: all
	install -Dm755 $(BUILD)/mdpd '$(DESTDIR)$(PREFIX)/bin/mdpd'
	install -Dm644 $(BUILD)/$(SONAME) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libmdp.so'
	@$(call install_headers,$(PREFIX))
	@$(FILL) docker/mdp.pc.in | $(call save,$(LIBDIR)/pkgconfig/mdp.pc)
	@$(FILL) docker/mdpd.service.in | $(call save,$(PREFIX)/lib/systemd/system/mdpd.service)
	@$(FILL) docker/mdpd.1.in | docker/make-manual $(BUILD)/mdpd | \
		$(call save,$(PREFIX)/share/man/man1/mdpd.1)
	$(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || ldconfig)

uninstall:
	rm -f $(INSTALLED:%='$(DESTDIR)%')

deb: all | packages-deb
	+docker/make-deb $(BUILD) $(VERSION)
