# Sweeps on a real two-node Ray cluster, in namespaces that hold nothing but loopback and end with the check.
# Needs Linux, with unshare and ip.

.venv-ray/installed: pyproject.toml
	python3 -m venv .venv-ray
	.venv-ray/bin/pip install --quiet --editable ".[ray]"
	touch $@

.PHONY: check-ray
check-ray: .venv-ray/installed
	unshare $$([ "$$(id -u)" = 0 ] || echo --map-root-user) --net --pid --mount-proc --kill-child \
		sh -c 'ip link set lo up && .venv-ray/bin/python scripts/check_ray.py'
