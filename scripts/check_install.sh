#!/usr/bin/env bash
# Install qdesk outside the checkout, from a built wheel and from a git URL, and use it there.
# The dependencies come from .venv, whose own editable qdesk stays out of sight.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
libraries=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')

mkdir "$scratch/source"
git ls-files -z | xargs -0 cp --parents --target-directory "$scratch/source"
.venv/bin/python -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$scratch/source"
rm -rf "$scratch/source"

cd "$scratch"
"$checkout/.venv/bin/python" -m venv --without-pip outside
echo "$libraries" > "$(echo outside/lib/python*/site-packages)/libraries.pth"
install() {
  outside/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --ignore-installed "$1"
  outside/bin/python -c 'import sys, qdesk.envs as envs; assert envs.__file__.startswith(sys.prefix), envs.__file__'
}

install "git+file://$checkout"
outside/bin/qdesk presets hedging

install "$scratch"/qdesk-*.whl
outside/bin/qdesk train hedging-history --set agent.timesteps=50000 --out run
outside/bin/qdesk report run


# mypy sees each package's types only through its own py.typed, since `qdesk` is a namespace.
outside/bin/python -m pip install --quiet --disable-pip-version-check mypy
for folder in agents envs experiments preprocessing storage unsupervised; do
  echo "import qdesk.$folder"
done > typed.py
echo 'count: int = qdesk.envs.Hedging()  # type: ignore[assignment]' >> typed.py
outside/bin/python -m mypy --warn-unused-ignores typed.py
