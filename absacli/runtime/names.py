"""The names that users know methods, models and domains by."""

ENCODER_METHODS = ("span", "classifier", "hier-gcn", "va")
METHODS = (*ENCODER_METHODS, "seq2seq", "dlo", "mvp", "llm")

DEFAULT_MODEL = "default"
EMBEDDER = "embedder"
"""What `model prepare` calls the model behind `--categories` and the grouping of terms."""
MODEL_VARIABLE = "ABSACLI_MODEL"

DOMAIN_ALIASES = {
    **{"course": "coursera", "courses": "coursera", "groceries": "food", "grocery": "food"},
    **{"hotels": "hotel", "computer": "laptop", "laptops": "laptop", "phones": "phone"},
    **{"restaurants": "restaurant", "lecture": "sight", "lectures": "sight"},
}
