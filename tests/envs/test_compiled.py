"""The kernels' disk cache, and what importing the envs costs."""

import os
import subprocess
import sys


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout.strip()


def test_the_envs_load_no_heavy_library():
    heavy = "{'torch', 'sklearn', 'matplotlib', 'pandas'}"
    assert python(f"import sys, qdesk.envs; print({heavy} & set(sys.modules))") == "set()"


def test_editing_a_rule_in_another_file_recompiles_its_kernel(tmp_path):
    package = tmp_path / "qdesk" / "trial"
    package.mkdir(parents=True)
    header = "from qdesk.envs.core.compiled import kernel, rule\n"
    (package / "outer.py").write_text(
        f"{header}from .inner import fee\n@kernel\ndef total():\n    return fee()\n"
    )
    for fee in (1, 22):
        (package / "inner.py").write_text(f"{header}@rule\ndef fee():\n    return {fee}\n")
        assert python("from qdesk.trial.outer import total; print(total())", PYTHONPATH=str(tmp_path)) == str(
            fee
        )


def test_kernels_run_where_no_cache_can_be_written():
    code = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from qdesk.envs.hedging import european; print(european(100.0, 100, 1, 0.2).value.round(4))"
    )
    assert python(code) == "[7.9656]"
