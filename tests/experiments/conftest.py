import numpy as np
import pandas as pd
import pytest

from qdesk.experiments import read_config, train
from qdesk.experiments.cli import main


@pytest.fixture(scope="session")
def quick():
    return {"agent.timesteps": 40_000, "agent.rounds": 2, "episodes": 2000}


@pytest.fixture
def flags(quick):
    return [part for key, value in quick.items() for part in ("--set", f"{key}={value}")]


@pytest.fixture
def qdesk(capsys):
    def run(*arguments):
        status = main([str(each) for each in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture(scope="session")
def write_prices():
    def write(path, rows=900, seed=0, start="2010-01-04"):
        rng = np.random.default_rng(seed)
        close = 80 * np.exp(rng.normal(0, 0.01, 2000).cumsum())
        table = {
            "Close": close,
            "High": close * 1.01,
            "Low": close * rng.uniform(0.98, 1, 2000),
            "Volume": rng.integers(10**6, 2 * 10**6, 2000),
        }
        pd.DataFrame(table, pd.bdate_range(start, periods=2000, name="Date")).iloc[:rows].to_csv(path)
        return path

    return write


@pytest.fixture(scope="session")
def hedging(tmp_path_factory, quick):
    return train(
        read_config("hedging", quick | {"env.steps": 5, "agent.timesteps": 2_000_000}),
        tmp_path_factory.mktemp("run"),
    ).folder


@pytest.fixture(scope="session")
def history(tmp_path_factory, quick, write_prices):
    folder = tmp_path_factory.mktemp("history")
    return train(
        read_config("hedging-history", quick | {"data.file": write_prices(folder / "prices.csv")}),
        folder / "run",
    )


@pytest.fixture(scope="session")
def snapshot():
    """The bytes of every file under a folder, but for qdesk's scratch files."""

    def take(folder):
        files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
        return {name: path.read_bytes() for name, path in files.items() if ".qdesk-" not in str(name)}

    return take
