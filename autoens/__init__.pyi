from . import testing as testing
from .adapters import from_sklearn as from_sklearn
from .core.blend import Blend as Blend
from .core.blend import Combiner as Combiner
from .core.blend import LevelOne as LevelOne
from .core.errors import AutoEnsError as AutoEnsError
from .core.errors import AutoEnsWarning as AutoEnsWarning
from .core.learner import Job as Job
from .core.learner import Learner as Learner
from .core.model import Model as Model
from .core.rows import Array as Array
from .core.rows import Rows as Rows
from .core.run import Outcome as Outcome
from .core.run import Run as Run
from .core.task import Task as Task
from .estimators.auto import AutoEnsClassifier as AutoEnsClassifier
from .estimators.auto import AutoEnsRegressor as AutoEnsRegressor
from .hooks import hookimpl as hookimpl
from .predictor import Predictor as Predictor
from .predictor import load as load
from .table.read import read_table as read_table

__version__: str
