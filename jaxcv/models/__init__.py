"""Networks and pretrained weights."""

from jaxcv.models.imagenet import VGG16, AlexNet, ResNet18, ResNet50
from jaxcv.models.network import Network
from jaxcv.models.pretrained import PRETRAINED, pretrained
from jaxcv.models.small import MLP, DigitCNN, FastCNN, LeNet5

__all__ = [
    "MLP",
    "PRETRAINED",
    "VGG16",
    "AlexNet",
    "DigitCNN",
    "FastCNN",
    "LeNet5",
    "Network",
    "ResNet18",
    "ResNet50",
    "pretrained",
]
