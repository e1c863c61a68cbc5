# The tests and checks, included by the Makefile. `check` is the quick tier.
RUN_TESTS = TEST_BUILD='$(B)' python3 tests/run.py
FUZZ_SECONDS ?= 10
FUZZ_CC ?= clang
PARSERS := $(filter-out $(addprefix probe/formats/,calls.c journal.c log.c oci.c),$(wildcard probe/formats/*.c)) \
	$(wildcard probe/knowledge/*.c) preload/hook/format.c $(filter-out %/unpack.c,$(SYSTEM_SOURCES))
C_FILES = $(shell find preload probe tests scripts -name '*.[ch]')
SHELL_FILES = .ci/run scripts/setup scripts/fetch scripts/demo scripts/test scripts/install-tree scripts/dist-binary \
	scripts/env.sh scripts/completion.bash scripts/example.sbatch scripts/bazel/launcher.sh
PYTHON_FILES = $(shell find preload probe tests scripts -name '*.py')
TYPED_FILES = $(filter-out tests/%,$(PYTHON_FILES))

.PHONY: check check-hosts check-real check-frameworks check-deploy check-popular check-gpu fuzz bench lint lint-python demo

$(B)/tests/unit: $(call objects,$(wildcard tests/unit/*.c) $(PARSERS) probe/doctor/loading/check_severity.c) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) $^ \
		$$(pkg-config --libs check 2>/dev/null || echo -lcheck_pic -lsubunit -lrt -lm -pthread) -o $@

# The checks and what they call, with no door to the machine: this links only if they see values alone.
CHECKS = $(shell sed -n 's/^check \(.*\);/\1/p' probe/doctor/*/*.h | tr -d ,)
$(B)/tests/checks-alone: $(call objects,$(filter-out $(SYSTEM_SOURCES),$(TOOL_SOURCES) $(COMMON_SOURCES))) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) -nostartfiles -Wl,-e,$(firstword $(CHECKS)) \
		$(CHECKS:%=-Wl,--require-defined=%) $^ $(JANSSON) -o $@

check: all $(B)/tests/unit $(B)/tests/checks-alone
	$(B)/tests/unit
	$(RUN_TESTS) preload probe support test_structure.py

check-hosts: all
	$(RUN_TESTS) hosts

$(B)/tests/requirements: $(call objects,tests/real/requirements.c $(PARSERS)) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) $^ -o $@

check-real: all $(B)/tests/requirements
	$(RUN_TESTS) real

check-frameworks: all
	$(RUN_TESTS) frameworks

check-deploy: all
	$(RUN_TESTS) deploy

check-popular: all
	TEST_JOBS=1 $(RUN_TESTS) popular

check-gpu: all
	TEST_JOBS=1 $(RUN_TESTS) --on-machine gpu

$(B)/fuzz/fuzzer: tests/fuzz/fuzzer.c $(CORE_SOURCES) $(PARSERS) $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	$(FUZZ_CC) $(OWN_CPPFLAGS) -DARENA_USE_MALLOC -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all $(filter %.c %.S,$^) -o $@

fuzz: $(B)/fuzz/fuzzer
	FUZZ_SECONDS=$(FUZZ_SECONDS) $(RUN_TESTS) fuzz

bench: all
	TEST_BUILD='$(B)' PYTHONPATH=tests/support python3 tests/bench/bench.py $(BENCH)

# .ruff.toml names the files that ruff leaves out.
lint-python:
	ruff=$$(scripts/fetch ruff-0.17.8)/bin/ruff && \
		"$$ruff" check --quiet --no-cache $(PYTHON_FILES) && \
		"$$ruff" format --check --no-cache $(PYTHON_FILES)
	mypy=$$(scripts/fetch mypy-hatchling)/bin/mypy \
		$(if $(TYPED_FILES),&& "$$mypy" --strict --cache-dir='$(B)/mypy' $(TYPED_FILES))

lint: lint-python
	clang-format --dry-run --Werror $(C_FILES)
	$(MAKE) -s B=$(B)/strict CFLAGS='-O2 $(STRICT)' all
	printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P "$$(nproc)" -I{} clang-tidy --quiet {} -- -std=gnu11 $(OWN_CPPFLAGS)
	shellcheck $(SHELL_FILES)
	mandoc -Tlint -Wwarning man/*

demo:
	scripts/demo

-include $(wildcard $(B)/obj/tests/unit/*.d)
