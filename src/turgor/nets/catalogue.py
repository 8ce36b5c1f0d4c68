"""A record for each network of the two papers. Each is also a method of that name. Reading them needs no torch."""

from dataclasses import dataclass
from typing import Literal

from turgor.photos.pretrained import CENTRED, IMAGENET, Colours, HubWeights


@dataclass(frozen=True)
class SpectralNetwork:
    description: str
    model: str
    """Its class in nets.spnet."""


@dataclass(frozen=True)
class PhotoNetwork:
    description: str
    size_px: int
    library: Literal["turgor", "timm", "pytorchcv", "torchvision"]
    model: str
    """The library's name for it."""
    weights: HubWeights | None = None
    """Without, they are the one file that the library names."""
    colours: Colours = IMAGENET
    options: tuple[str, ...] = ()
    """The fields of Options that it reads and the other networks don't."""
    quick_to_predict: bool = False

    @property
    def source(self) -> str:
        """What a weights file must hold."""
        if "width" in self.options:
            return f"{self.library}'s {self.model} of the same width"
        return f"{self.library}'s {self.model}"


SPECTRAL_NETWORKS = {
    "cnn": SpectralNetwork("a one-layer convolutional network", "ShallowCNN"),
    "sp-net": SpectralNetwork("the network 1D-SP-Net", "SPNet"),
}

PHOTO_NETWORKS = {
    "hortnet417": PhotoNetwork("the network HortNet417", 240, "turgor", "HortNet417", options=("width",)),
    "nasnet-mobile": PhotoNetwork("the network NASNet-Mobile", 224, "pytorchcv", "nasnet_4a1056"),
    "resnet50": PhotoNetwork(
        "the network ResNet-50",
        224,
        "timm",
        "resnet50.a1_in1k",
        HubWeights(
            "timm/resnet50.a1_in1k",
            revision="767268603ca0cb0bfe326fa87277f19c419566ef",
            sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        ),
    ),
    "xception": PhotoNetwork("the network Xception", 299, "timm", "legacy_xception.tf_in1k", colours=CENTRED),
    "shufflenet": PhotoNetwork("the network ShuffleNet", 224, "pytorchcv", "shufflenet_g4_w1", quick_to_predict=True),
    "squeezenet": PhotoNetwork("the network SqueezeNet", 227, "torchvision", "squeezenet1_1", quick_to_predict=True),
    "googlenet": PhotoNetwork("the network GoogLeNet", 224, "torchvision", "googlenet", colours=CENTRED),
    "mobilenetv2": PhotoNetwork(
        "the network MobileNetV2",
        224,
        "timm",
        "mobilenetv2_100.ra_in1k",
        HubWeights(
            "timm/mobilenetv2_100.ra_in1k",
            revision="5afa12513b048c79b9147a5d210e9bdc50035481",
            sha256="55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
        ),
        quick_to_predict=True,
    ),
}
