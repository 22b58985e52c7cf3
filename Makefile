PYTHON ?= python3
BIN := .venv/bin
STAGES := forecaster reader trainer codegen firmware hil gateway pages pipeline research
C_FILES = $(shell git ls-files '*.c' '*.h' '*.cpp' '*.ino')

.PHONY: setup demo test lint bench packages test-packages test-hubs install-esphome install-home-assistant install-zigbee2mqtt

setup: .venv/installed

packages:
	@sh tools/install-packages.sh tools/debian-packages.txt

.venv/installed: pyproject.toml constraints.txt | packages
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[agro,dask,dev,gateway,lstm]'
	touch $@

# The streaming LSTM: the windowed one takes ten times the cycles, and over a minute to emulate on an AVR.
demo: setup
	$(BIN)/fieldcast run --model auto --model ridge --model hgb --model lstm-stream --out out/demo

test-packages: packages
	@sh tools/install-packages.sh tools/debian-test-packages.txt

# On a fresh machine, apt and pip each take minutes, so they run side by side.
# The two workers fill two cores, where further threads would only spin.
test: packages
	$(MAKE) --no-print-directory -j2 lint test-packages
	@sh tools/install-actionlint.sh .venv
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadgroup

# The real ESPHome, Home Assistant and Zigbee2MQTT. micromamba locks its cache, so the installers may overlap.
test-hubs: setup test-packages
	$(MAKE) --no-print-directory -j3 install-esphome install-home-assistant install-zigbee2mqtt
	$(BIN)/pytest -q -n 2 --dist loadfile tests/hubs

install-esphome:
	@sh tools/install-esphome.sh

install-home-assistant install-zigbee2mqtt:
	@sh tools/install-hubs.sh $(@:install-%=%)

# mypy and import-linter cannot follow package-dir, so they get the installed layout as a tree of links.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	rm -rf build/lint && mkdir -p build/lint
	cp -rs "$(CURDIR)/app" build/lint/fieldcast
	for stage in $(STAGES); do cp -rs "$(CURDIR)/$$stage" build/lint/fieldcast/; done
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p fieldcast
	cd build/lint && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

bench: setup
	$(BIN)/python -m benchmarks $(DATA)
