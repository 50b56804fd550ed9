PYTHON ?= python3
DEMO := .venv/demo
TEST := .venv/test
HUMBLE := .venv/humble
# A sourced ROS would mix its packages into these environments.
unexport PYTHONPATH AMENT_PREFIX_PATH

.PHONY: demo test lint test-humble body-model benchmark soak

demo: $(DEMO)/ready
	$(DEMO)/bin/subt-detection demo

test: $(TEST)/ready
	$(MAKE) --jobs 2 --output-sync test-humble body-model lint
	$(TEST)/bin/python -m pytest --numprocesses 2 test/ros
	OMP_NUM_THREADS=1 $(TEST)/bin/python -m pytest --numprocesses 2 --dist worksteal --ignore test/ros

lint: $(TEST)/ready
	$(TEST)/bin/ruff check
	$(TEST)/bin/ruff format --check
	$(TEST)/bin/mypy
	$(TEST)/bin/lint-imports

test-humble: $(HUMBLE)/ready
	$(HUMBLE)/bin/python -m pytest --ignore test/ros --ignore test/training --ignore test/simulation

# Its cache is filled once, before the tests' workers would race to.
body-model: $(TEST)/ready
	$(TEST)/bin/python -c 'from subt_detection.simulation.people import body_model; body_model()'

benchmark: $(TEST)/ready
	$(TEST)/bin/python benchmarks/speed.py
	$(TEST)/bin/python benchmarks/scaling.py

soak: $(TEST)/ready
	$(TEST)/bin/python benchmarks/soak.py

$(DEMO)/ready: setup.py | .venv/COLCON_IGNORE
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet --editable .
	touch $@

$(TEST)/ready: setup.py test/environment/tools.txt test/environment/ros.txt | .venv/COLCON_IGNORE
	$(PYTHON) -m venv $(TEST)
	$(TEST)/bin/pip install --quiet -r test/environment/tools.txt -r test/environment/ros.txt --editable '.[train,test]'
	test/environment/install_system_packages
	test/environment/build_messages $(TEST) $(TEST)/messages >$(TEST)/messages.log 2>&1 || { tail -n 40 $(TEST)/messages.log; false; }
	touch $@

# uv finds a Python 3.10, pyenv's too, or downloads one. The rest is installed as on a rover.
$(HUMBLE)/ready: test/environment/humble.txt scripts/install_pip_dependencies | $(TEST)/ready
	PYENV_VERSION=3.10 $(TEST)/bin/uv venv --quiet --clear --no-project --python 3.10 $(HUMBLE)
	$(HUMBLE)/bin/python -m ensurepip --default-pip >/dev/null
	$(HUMBLE)/bin/pip install --quiet -r test/environment/humble.txt
	PATH="$(abspath $(HUMBLE))/bin:$$PATH" PIP_QUIET=1 scripts/install_pip_dependencies
	touch $@

.venv/COLCON_IGNORE:
	mkdir -p .venv
	touch $@
