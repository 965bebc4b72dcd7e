"""What a training run is told. Anything left at None is chosen from the data and the encoder."""

from dataclasses import dataclass

DEFAULT_BACKBONE = "FacebookAI/xlm-roberta-base"


@dataclass(frozen=True)
class Settings:
    method: str = "span"
    task: str | None = None
    backbone: str | None = None
    init: str | None = None
    lora: int | None = None
    """The adapter's rank, or 0 to train the whole encoder."""
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int = 16
    patience: int = 5
    one_per: tuple[str, ...] = ()
    seed: int = 0
    device: str = "auto"
