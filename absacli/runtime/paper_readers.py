"""Reading the papers' encoders: the two classifiers and the regressor."""

import numpy as np

from absacli.core.readings import Label, Reading, log_odds
from absacli.runtime.engine import Ints
from absacli.runtime.reader import Part, Reader, label_of, sigmoid


class ClassifierReader(Reader):
    """An output for each category, or for each category and polarity."""

    def read(self, ids: Ints, domains: Ints, parts: list[Part], readings: list[Reading]) -> None:
        (logits,) = self.engine.run("scan", ids)
        likely = logits + self.ruled_out[domains, 1:, None] >= log_odds(self.floor)
        for row, category, polarity in np.argwhere(likely).tolist():
            readings[row].mentioned.append(
                Label(category, sigmoid(logits[row, category, polarity]), polarity)
            )


class HierGcnReader(Reader):
    def read(self, ids: Ints, domains: Ints, parts: list[Part], readings: list[Reading]) -> None:
        logits, polarities = self.engine.run("scan", ids)
        likely = logits + self.ruled_out[domains, 1:] >= log_odds(self.floor)
        for row, category in np.argwhere(likely).tolist():
            chance = sigmoid(logits[row, category])
            readings[row].mentioned.append(label_of(1 + category, chance, polarities[row, category]))


class VaReader(Reader):
    """Each window asks about one term."""

    def read(self, ids: Ints, domains: Ints, parts: list[Part], readings: list[Reading]) -> None:
        (values,) = self.engine.run("scan", ids)
        for (_, window), reading, value in zip(parts, readings, values, strict=True):
            reading.given[window.asks] = label_of(0, 1.0, value)
