"""Trading the last halvings of an encoder for dilation."""

from dataclasses import dataclass


@dataclass
class Strides:
    """Give each block's stride, until the image has shrunk by ``limit``."""

    limit: int
    reached: int = 1
    dilation: int = 1

    def take(self, stride: int) -> int:
        if self.reached * stride <= self.limit:
            self.reached *= stride
            return stride
        self.dilation *= stride
        return 1
