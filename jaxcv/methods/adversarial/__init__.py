"""GANs as games. Networks, loss, penalty and solver are independent values."""

from jaxcv.methods.adversarial import formulations, losses, penalties
from jaxcv.methods.adversarial.formulations import Formulation, Play
from jaxcv.methods.adversarial.losses import LOSSES, AdversarialLoss
from jaxcv.methods.adversarial.method import GANState, adversarial, gan
from jaxcv.methods.adversarial.penalties import PENALTIES, Penalty
from jaxcv.methods.adversarial.semi_supervised import semi_supervised_gan

__all__ = [
    "LOSSES", "PENALTIES", "AdversarialLoss", "Formulation", "GANState", "Penalty", "Play",
    "adversarial", "formulations", "gan", "losses", "penalties", "semi_supervised_gan",
]  # fmt: skip
