# Checks against other libraries. The Makefile includes this file, and builds .venv.
# The libraries' pins conflict, so each has its own environment, .venv-NAME.

OLDEST_GYMNASIUM = 1.1.0

COMPAT = sb3 rllib tianshou torchrl minari
needs_sb3 = stable-baselines3
needs_rllib = "ray[rllib]"
needs_tianshou = "tianshou>=2"
needs_torchrl = torchrl
needs_minari = "minari[create,hdf5]" pillow

# Ray reports usage and probes cloud metadata addresses, so it gets a network with nothing but loopback.
around_rllib = RAY_USAGE_STATS_ENABLED=0 unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' -

.PHONY: compat $(COMPAT:%=compat-%) oldest-gymnasium
.PRECIOUS: .venv-%/installed

compat: $(COMPAT:%=compat-%)

$(COMPAT:%=compat-%): compat-%: .venv-%/installed
	$(around_$*) .venv-$*/bin/python scripts/with_$*.py

# Torch goes in first and by version, or a library would pull in the newest CUDA build.
.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	$(if $(filter minari,$*),,.venv-$*/bin/pip install --quiet --no-compile $(TORCH))
	.venv-$*/bin/pip install --quiet --no-compile --editable . $(needs_$*)
	touch $@

.venv-gymnasium-$(OLDEST_GYMNASIUM)/gymnasium:
	.venv/bin/pip install --quiet --no-deps --target $(@D) gymnasium==$(OLDEST_GYMNASIUM)

oldest-gymnasium: export PYTHONPATH = $(CURDIR)/.venv-gymnasium-$(OLDEST_GYMNASIUM)
oldest-gymnasium: .venv-gymnasium-$(OLDEST_GYMNASIUM)/gymnasium
	.venv/bin/python -c "import gymnasium; assert gymnasium.__version__ == '$(OLDEST_GYMNASIUM)'"
	.venv/bin/pytest --quiet tests/envs/test_gymnasium.py tests/envs/test_interop.py
