"""transformers' `Trainer` with its default settings, teaching XLM-R base to tag terms."""

import json
import sys
from pathlib import Path

import transformers

NAME = "FacebookAI/xlm-roberta-base"

source, epochs, output = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(NAME, local_files_only=True)
examples = []
for record in map(json.loads, Path(source).read_bytes().splitlines()):
    example = dict(tokenizer(record["text"], truncation=True, return_offsets_mapping=True))
    spans = [opinion["span"] for opinion in record["labels"] if "span" in opinion]
    tags = [int(any(a < end and start < b for a, b in spans)) for start, end in example.pop("offset_mapping")]
    examples.append(example | {"labels": tags})
transformers.Trainer(
    transformers.AutoModelForTokenClassification.from_pretrained(NAME, local_files_only=True),
    # The Trainer's own checkpoints are left out, in its favour.
    transformers.TrainingArguments(output, num_train_epochs=int(epochs), use_cpu=True, save_strategy="no"),
    transformers.DataCollatorForTokenClassification(tokenizer),
    examples,
).train()
