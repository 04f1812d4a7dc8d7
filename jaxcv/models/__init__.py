"""Networks and pretrained weights."""

from jaxcv.models.autoencoder import StackedAutoencoder
from jaxcv.models.critics import ConvCritic, ConvEncoder, DenseCritic, Verdict
from jaxcv.models.generators import ConvGenerator, DenseGenerator, RecurrentGenerator, Refiner
from jaxcv.models.imagenet import VGG16, AlexNet, ResNet18, ResNet50
from jaxcv.models.network import Network
from jaxcv.models.pretrained import PRETRAINED, pretrained
from jaxcv.models.semi_supervised import ConvClassCritic, DenseClassCritic, SoftplusGenerator
from jaxcv.models.small import MLP, DigitCNN, FastCNN, LeNet5

__all__ = [
    "MLP",
    "PRETRAINED",
    "VGG16",
    "AlexNet",
    "ConvClassCritic",
    "ConvCritic",
    "ConvEncoder",
    "ConvGenerator",
    "DenseClassCritic",
    "DenseCritic",
    "DenseGenerator",
    "DigitCNN",
    "FastCNN",
    "LeNet5",
    "Network",
    "RecurrentGenerator",
    "Refiner",
    "ResNet18",
    "ResNet50",
    "SoftplusGenerator",
    "StackedAutoencoder",
    "Verdict",
    "pretrained",
]
