"""The names that users know models and domains by."""

DEFAULT_MODEL = "default"
MODEL_VARIABLE = "ABSACLI_MODEL"

DOMAIN_ALIASES = {
    **{"course": "coursera", "courses": "coursera", "groceries": "food", "grocery": "food"},
    **{"hotels": "hotel", "computer": "laptop", "laptops": "laptop", "phones": "phone"},
    **{"restaurants": "restaurant", "lecture": "sight", "lectures": "sight"},
}
