from importlib.util import find_spec

# A rover has no use for the 'train' extra; `make test` installs it.
collect_ignore_glob = [] if all(map(find_spec, ["torch", "open3d", "anny"])) else ["test_*.py"]
