"""Requests shown in the OpenAPI document. They use the items of the sample data."""

from fastapi.openapi.models import Example

_DATASET = {"dataset_id": "ds_0664c1b2a3f4e5a1b2c3d4e5"}

JOB_REQUESTS: dict[str, Example] = {
    "closed": {
        "summary": "Closed itemsets in at least 1% of transactions",
        "value": {**_DATASET, "kind": "closed", "min_support": 0.01},
    },
    "rules": {
        "summary": "What leads to parmesan, without rules that a simpler one already makes",
        "value": {
            **_DATASET,
            "kind": "rules",
            "min_support": 0.01,
            "min_confidence": 0.5,
            "basis": "productive",
            "consequent_items": ["parmesan"],
        },
    },
    "significance": {
        "summary": "Which combinations are more frequent than chance explains",
        "value": {**_DATASET, "kind": "significance", "min_support": 0.005, "seed": 1},
    },
    "top_k": {
        "summary": "The 50 commonest combinations, with no threshold to choose",
        "value": {**_DATASET, "kind": "frequent", "top_k": 50, "min_length": 2},
    },
    "summarize": {
        "summary": "The few itemsets that say most, beyond one that is known already",
        "value": {**_DATASET, "kind": "summarize", "known_itemsets": [["baby wipes", "nappies"]]},
    },
}
