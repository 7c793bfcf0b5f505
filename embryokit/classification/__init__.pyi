from ._abstaining import AbstainingClassifier as AbstainingClassifier
from ._gamlp import GAMLPClassifier as GAMLPClassifier
from ._gardner import GardnerClassifier as GardnerClassifier
from ._gardner import GradeClassifier as GradeClassifier
from ._ordinal import OrdinalClassifier as OrdinalClassifier
from ._stage import StageClassifier as StageClassifier
from ._stage import stage_probabilities as stage_probabilities
from ._svm import TunedSVMClassifier as TunedSVMClassifier
