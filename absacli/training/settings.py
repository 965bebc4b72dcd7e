"""What a training run is told. Anything left at None is chosen from the data and the backbone."""

from dataclasses import dataclass

BACKBONES = {
    "span": "FacebookAI/xlm-roberta-base",
    **dict.fromkeys(("seq2seq", "dlo", "mvp"), "google/mt5-base"),
    "llm": "meta-llama/Llama-3.1-8B-Instruct",
}
ONLY_FOR = {
    "linearizer": ("seq2seq",),
    "order": ("seq2seq", "llm"),
    "prompts": ("llm",),
    "quantize": ("llm",),
}


@dataclass(frozen=True)
class Settings:
    method: str | None = None
    """By default span, or that of `init`."""
    task: str | None = None
    backbone: str | None = None
    init: str | None = None
    lora: int | None = None
    """The adapter's rank, or 0 to train the whole network."""
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int = 16
    patience: int = 5
    one_per: tuple[str, ...] = ()
    seed: int = 0
    device: str = "auto"
    linearizer: str | None = None
    order: str | None = None
    views: int = 5
    """How many orders DLO and MvP keep."""
    prompts: dict[str, str] | None = None
    quantize: bool | None = None
    """By default on a GPU, if bitsandbytes is installed."""
