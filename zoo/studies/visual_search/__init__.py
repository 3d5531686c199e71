"""Does a convolutional network's search get worse with set size, as people's does?"""

from zoo.studies.visual_search.experiments import run
from zoo.studies.visual_search.settings import QUICK, Settings

__all__ = ["QUICK", "Settings", "run"]
