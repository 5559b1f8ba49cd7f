from .evaluation.contest import evaluate as evaluate
from .reports.page import report as report
from .runs.config import RunConfig as RunConfig
from .runs.config import read_config as read_config
from .runs.run import Run as Run
from .runs.run import load as load
from .runs.training import train as train
from .sweeps.sweep import sweep as sweep
