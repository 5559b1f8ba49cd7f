from .config import RunConfig as RunConfig
from .config import read_config as read_config
from .evaluation import evaluate as evaluate
from .reports import report as report
from .run import Run as Run
from .run import load as load
from .sweeps import sweep as sweep
from .training import train as train
