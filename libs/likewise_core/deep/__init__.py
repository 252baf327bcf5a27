"""Deep metric learning as in Hellinga and Menkovski 2019, section 3.2. Importing it loads torch."""

from likewise_core.deep.fitting import Schedule, fit_resnet
from likewise_core.deep.metric import ResNetMetric, load
from likewise_core.deep.resnet import ResNet

__all__ = ["ResNet", "ResNetMetric", "Schedule", "fit_resnet", "load"]
