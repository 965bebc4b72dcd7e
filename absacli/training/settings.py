"""What a training run is told. Anything left at None is chosen from the data and the backbone."""

from dataclasses import dataclass

from absacli.core.linearizers import CATEGORICAL
from absacli.core.tasks import TASKS, Task
from absacli.runtime.names import ENCODER_METHODS


@dataclass(frozen=True)
class Recipe:
    """A method's defaults. All but the span method's are its paper's."""

    tasks: list[Task]
    backbone: str
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int = 16
    patience: int = 5
    grace: float = 0.5
    """Scores are noisy while the rate is high, so patience runs only after this share of the epochs."""
    warm_up: float = 0.08
    layers: int | None = None
    """How many of this backbone's to keep."""
    lora: int = 0
    """The rank at which this backbone is trained."""
    slack: float = 0.0
    """Over the root of dev's opinions, the noise in its score. Within that, the later epoch is kept."""


_XLM_R, _MBERT = "FacebookAI/xlm-roberta-base", "google-bert/bert-base-multilingual-cased"
RECIPES = {
    "span": Recipe(list(TASKS.values()), _XLM_R, layers=10, lora=16, slack=0.25),
    "classifier": Recipe([TASKS["acsa"], TASKS["acd"]], _MBERT, 30, 2e-5, warm_up=0),
    "hier-gcn": Recipe([TASKS["acsa"]], _MBERT, 20, 5e-5, batch_size=8, warm_up=0.1),
    "va": Recipe([TASKS["dimasr"]], _XLM_R, 10, 2e-5, patience=3, grace=0, warm_up=0.1),
    **dict.fromkeys(("seq2seq", "dlo", "mvp"), Recipe(CATEGORICAL, "google/mt5-base", 20)),
    "llm": Recipe(list(TASKS.values()), "meta-llama/Llama-3.1-8B-Instruct", 5),
}
ONLY_FOR = {
    "layers": ENCODER_METHODS,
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
    layers: int | None = None
    init: str | None = None
    lora: int | None = None
    """The adapter's rank, or 0 to train the whole network."""
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    patience: int | None = None
    refit: bool = False
    """Once dev has chosen the number of epochs, train afresh on the training and dev records together."""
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
