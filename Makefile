PYTHON ?= python3

# The libraries are compiled as they are used. Without this, every process would do so again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bench

demo: .venv-demo/installed
	.venv-demo/bin/embryokit demo --out demo --overwrite

test: .venv-test/installed
	.venv-test/bin/ruff check
	.venv-test/bin/ruff format --check
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports
	.venv-test/bin/pytest -q -n 2 --dist loadfile

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks.speed --write

.venv-bench/installed: PACKAGE = .[bench,deep,web]
.venv-demo/installed: PACKAGE = .
.venv-test/installed: PACKAGE = .[test,deep,web,dask]

.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --no-compile --editable "$(PACKAGE)"
	touch $@
