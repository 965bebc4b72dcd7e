"""A run's state on disk, so that the same command goes on after a kill."""

import json
import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

log = logging.getLogger(__name__)


@dataclass
class State:
    epoch: int = 0
    """How many are finished."""
    step: int = 0
    """How many of the next epoch's are."""
    loss: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float | None = None
    bar: float | None = None
    """What an epoch must score to be kept, with higher as better."""


class Checkpoint:
    """One file, replaced whole: the weights, the best weights, the optimizer's moments and the `State`."""

    def __init__(self, path: Path, run: str, weights: dict[str, Tensor], optimizer: torch.optim.Optimizer):
        self.path, self.run, self.weights, self.optimizer = path, run, weights, optimizer
        self.best: dict[str, Tensor] = {}

    def keep_as_best(self) -> None:
        self.best = {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}

    def restore_best(self) -> None:
        for name, weight in self.best.items():
            self.weights[name].data.copy_(weight)

    def save(self, state: State) -> None:
        tensors = {f"now/{name}": weight.detach() for name, weight in self.weights.items()}
        tensors |= {f"best/{name}": weight for name, weight in self.best.items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": torch.as_tensor(moment) for name, moment in moments.items()}
        draft = self.path.with_suffix(".draft")
        save_file(tensors, draft, {"run": self.run, "state": json.dumps(asdict(state))})
        draft.replace(self.path)

    def resume(self) -> State:
        if not self.path.exists():
            return State()
        try:
            with safe_open(self.path, "pt") as file:
                notes = file.metadata()
                if notes["run"] != self.run:
                    log.warning("starting afresh: the checkpoint is of other data or settings")
                    return State()
                names = file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
        except SafetensorError:
            log.warning("starting afresh: the checkpoint is damaged")
            return State()
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            if part == "now":
                self.weights[name].data.copy_(tensor)
            elif part == "best":
                self.best[name] = tensor
            else:
                moments.setdefault(int(part), {})[name] = tensor
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        state = State(**json.loads(notes["state"]))
        log.info("resuming from the checkpoint after epoch %d, step %d", state.epoch, state.step)
        return state
