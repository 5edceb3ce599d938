PYTHON ?= python3
BIN := .venv/bin
PRODUCT := .venv/product
READY := .venv/ready
JS_READY := node_modules/ready
LEAFLET := services/views/console/leaflet
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: setup product demo kernels quick quick-tests test test-install lint lint-python lint-js bench chaos clean

setup: $(READY)

product: $(PRODUCT)

$(PRODUCT): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

$(READY): $(PRODUCT)
	$(INSTALL) '.[dev]'
	mkdir -p .venv/src/ethostream
	ln -sfn ../../../models ../../../streams ../../../services ../../../library/__init__.py .venv/src/ethostream/
	touch $@

$(JS_READY): package.json
	@command -v npm >/dev/null || { echo "Checking the JavaScript needs Node.js 18 or later, with npm." >&2; exit 1; }
	npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

demo: $(PRODUCT)
	$(BIN)/ethostream demo

# Else each of the tests' processes would compile them, all at the same time.
kernels: $(READY)
	$(BIN)/ethostream simulate cattle --animals 4 --days 1 --out build/herd >/dev/null
	$(BIN)/ethostream run build/herd/fixes.csv build/herd/labels.csv --profile cattle --out build/herd/results >/dev/null

quick: lint quick-tests

quick-tests: $(READY)
	$(BIN)/pytest --quick --numprocesses 2 --dist worksteal --quiet -rfE --durations 5

test: kernels
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

test-install: $(READY)
	$(BIN)/pytest -m install

lint: lint-python lint-js

lint-python: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=.venv/src $(BIN)/lint-imports --no-cache

lint-js: $(JS_READY)
	node_modules/.bin/biome check --error-on-warnings
	node_modules/.bin/tsc
	cmp node_modules/leaflet/dist/leaflet.js $(LEAFLET)/leaflet.js
	cmp node_modules/leaflet/dist/leaflet.css $(LEAFLET)/leaflet.css

bench: $(READY)
	$(INSTALL) '.[bench]'
	$(BIN)/python -m benchmarks.live_service
	$(BIN)/python -m benchmarks.live_service --kafka
	$(BIN)/python -m benchmarks.small_farm
	$(BIN)/python -m benchmarks.webhooks
	$(BIN)/python -m benchmarks.whole_run
	$(BIN)/python -m benchmarks.long_feed
	$(BIN)/python -m benchmarks.long_history
	$(BIN)/python -m benchmarks.motion
	$(BIN)/python -m benchmarks.interfaces

chaos: $(READY)
	$(BIN)/python -m tests.chaos --faults 45 --seed 1
	$(BIN)/python -m tests.chaos --faults 45 --seed 2
	$(BIN)/python -m tests.chaos --workers 12 --faults 12 --only kill_worker
	$(BIN)/python -m tests.chaos --workers 0 --faults 10

clean:
	rm -rf .venv node_modules build *.egg-info
	find . -name __pycache__ -prune -exec rm -r {} +
