PYTHON ?= python3
DEMO := .venv/demo
TEST := .venv/test
HUMBLE := .venv/humble
# A sourced ROS would mix its packages into these environments.
unexport PYTHONPATH AMENT_PREFIX_PATH

.PHONY: demo test benchmark

demo: $(DEMO)/ready
	$(DEMO)/bin/subt-detection demo

test: $(TEST)/ready $(HUMBLE)/ready
	$(TEST)/bin/ruff check
	$(TEST)/bin/ruff format --check
	$(TEST)/bin/mypy
	$(TEST)/bin/lint-imports
	$(HUMBLE)/bin/python -m pytest --ignore test/ros --ignore test/training
	$(TEST)/bin/python -m pytest --ignore test/training
	@# The body model's cache is filled once, before the workers would race to.
	$(TEST)/bin/python -c 'from subt_detection.training.simulation.people import body_model; body_model()'
	OMP_NUM_THREADS=1 $(TEST)/bin/python -m pytest --numprocesses 2 test/training

benchmark: $(TEST)/ready
	$(TEST)/bin/python benchmarks/speed.py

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
