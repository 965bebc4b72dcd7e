"""transformers' token-classification pipeline on XLM-R base, with sorted input and batches of 32."""

import json
import sys
from pathlib import Path

from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

NAME = "FacebookAI/xlm-roberta-base"

texts = [json.loads(line)["text"] for line in Path(sys.argv[1]).read_bytes().splitlines()]
tokenizer = AutoTokenizer.from_pretrained(NAME, local_files_only=True)
model = AutoModelForTokenClassification.from_pretrained(
    NAME, id2label={0: "O", 1: "B-term", 2: "I-term"}, local_files_only=True
)
model.classifier.bias.data[0] = 10  # an untrained head would find terms everywhere, and pay for grouping them
tagger = pipeline(
    "token-classification", model, tokenizer=tokenizer, aggregation_strategy="simple", device="cpu"
)
lengths = dict(zip(texts, map(len, tokenizer(texts)["input_ids"]), strict=True))
for found in tagger(sorted(texts, key=lengths.get), batch_size=32):
    print(found)
