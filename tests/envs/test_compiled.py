"""The kernels' disk cache, and what importing the envs costs."""

import os
import subprocess
import sys

import pytest


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout.strip()


def test_the_envs_load_no_heavy_library():
    heavy = "{'torch', 'sklearn', 'matplotlib', 'pandas'}"
    assert python(f"import sys, qdesk.envs; print({heavy} & set(sys.modules))") == "set()"


@pytest.mark.parametrize("edited", ["fees", "rates"])
def test_editing_a_formula_or_a_constant_two_imports_away_recompiles_a_kernel(tmp_path, edited):
    header = "from qdesk.envs.core.compiled import formula, kernel\n"
    files = {
        "outer": "import middle\n@kernel\ndef total():\n    return middle.cost()\n",
        "middle": "from fees import fee\n@formula\ndef cost():\n    return fee()\n",
        "fees": "from rates import RATE\n@formula\ndef fee():\n    return RATE * 1\n",
        "rates": "RATE = 1\n",
    }
    for expected in ("1", "22"):
        for name, source in files.items():
            (tmp_path / f"{name}.py").write_text(header + source)
        assert python("import outer; print(outer.total())", PYTHONPATH=str(tmp_path)) == expected
        files[edited] = files[edited].replace("1", "22")
    assert len(list(tmp_path.glob("__pycache__/outer.total*.nbi"))) == 2


def test_editing_an_objective_gives_its_kernel_another_name_in_the_cache(tmp_path):
    source = (
        "from qdesk.envs import formula, register_objective\n"
        "@formula\ndef utility(cost, anchors):\n    return {} * cost\n"
        "register_objective('scaled', 'scaled cost', utility)\n"
    )
    code = (
        "import scaled; from qdesk.envs import Hedging\n"
        "print(Hedging(objective='scaled').kernels.advance.py_func.__qualname__)"
    )
    names = []
    for factor in ("1", "22", "1"):
        (tmp_path / "scaled.py").write_text(source.format(factor))
        names.append(python(code, PYTHONPATH=str(tmp_path), PYTHONDONTWRITEBYTECODE="1"))
    assert names[0] == names[2] != names[1]


def test_the_envs_give_the_same_rewards_with_the_compiler_off():
    code = (
        "import gymnasium as gym, qdesk.envs\n"
        "for name, keywords in ('Liquidation', {}), ('Hedging', {'hedge_option': {'days': 30}}):\n"
        "    env = gym.make(f'qdesk/{name}-v0', steps=3, **keywords)\n"
        "    envs = gym.make_vec(f'qdesk/{name}-v0', 2, steps=3, **keywords)\n"
        "    env.reset(seed=0), envs.reset(seed=0)\n"
        "    for _ in range(3):\n"
        "        print(round(env.step(12)[1], 8), envs.step([4, 12])[1].round(8))"
    )
    assert python(code, NUMBA_DISABLE_JIT="1", PYTHONWARNINGS="error::RuntimeWarning") == python(code)


def test_kernels_run_where_no_cache_can_be_written():
    code = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from qdesk.envs.instruments.black_scholes import european\n"
        "print(european(100.0, 100, 1, 0.2).value.round(4))"
    )
    assert python(code) == "[7.9656]"


def test_compiling_is_announced_once_and_only_when_it_happens(tmp_path):
    (tmp_path / "pair.py").write_text(
        "from qdesk.envs.core.compiled import kernel\n"
        "@kernel\ndef one():\n    return 1\n"
        "@kernel\ndef two():\n    return 2\n"
    )
    command = [sys.executable, "-c", "import gc, pair; print(pair.one() + pair.two(), gc.isenabled())"]
    for lines in (1, 0):
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert run.stdout == "3 True\n"
        assert run.stderr.count("qdesk: compiling") == len(run.stderr.splitlines()) == lines
