"""Measures how closely a pretrained sentence encoder keeps its embeddings in each precision.

pip install '.[torch]' transformers
python examples/quantized_encoder.py [MODEL]
"""

import sys
from typing import Any

import torch
from pytorch_encoder import SentenceEncoder
from transformers import AutoTokenizer

import stablehlo_trt as strt

BATCH, LENGTH = 8, 24
CALIBRATION = [
    "The ferry leaves the harbour at a quarter past six.",
    "Whisk the eggs with sugar until the mixture turns pale.",
    "Our quarterly revenue fell short of what analysts had expected.",
    "How do I reset the password of my router?",
    "A violin has four strings, tuned in fifths.",
    "The committee postponed its vote until the spring.",
    "Glaciers carve wide valleys over thousands of years.",
    "She scored twice in the second half, and the crowd went wild.",
    "Take one tablet a day with water, after a meal.",
    "The novel follows three sisters through a long war.",
    "Why is the sky blue at noon but red at dusk?",
    "This laptop's battery lasts about 11 hours.",
    "Tenants must give two months' notice in writing.",
    "Bees find flowers by their colour and scent.",
    "Thanks, see you tomorrow!",
    "The compiler reports an error on line 42 of the second file.",
]
EVALUATION = [
    "Heavy snow closed the mountain pass overnight.",
    "Add a pinch of salt and simmer for ten minutes.",
    "The central bank left interest rates unchanged.",
    "Where can I rent a bicycle near the station?",
    "Octopuses have three hearts and blue blood.",
    "He forgot his umbrella on the train again.",
    "The museum's new wing opens to the public in May.",
    "A prime number has exactly two divisors.",
    "I loved the acting, but the plot made no sense.",
    "Please return the signed form by Friday.",
    "The goalkeeper saved a penalty in the last minute.",
    "Is it safe to run with a sore knee?",
    "Volcanic ash grounded flights across the region.",
    "The server ran out of memory during the backup.",
    "Children learn languages faster than adults do.",
    "Good morning.",
]
LEAST_COSINE = {"f16": 0.999, "bf16": 0.99, "int8_weights": 0.99, "int8": 0.98, "fp8": 0.98}


def main(name: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
    model, tokenizer = SentenceEncoder(name).eval(), AutoTokenizer.from_pretrained(name)

    def batches(sentences: list[str]) -> list[tuple[Any, Any]]:
        tokens = tokenizer(sentences, padding="max_length", max_length=LENGTH, return_tensors="pt")
        return list(zip(tokens["input_ids"].split(BATCH), tokens["attention_mask"].split(BATCH), strict=True))

    unseen = batches(EVALUATION)
    with torch.no_grad():
        expected = torch.cat([model(*batch) for batch in unseen])
    program = strt.read(torch.export.export(model, unseen[0]))
    ranges = strt.calibrate(program, batches(CALIBRATION))

    print(f"{'Precision':14}{'Mean cosine':>12}{'Least':>10}{'Engine, MB':>12}")
    for precision, least in LEAST_COSINE.items():
        given = ranges if precision in ("int8", "fp8") else None
        encoder = strt.compile(program, precision=precision, ranges=given, fallback=False)
        cosines = torch.cosine_similarity(torch.cat([encoder(*batch)[0] for batch in unseen]), expected)
        size = len(encoder.engines[0].plan) / 1e6
        print(f"{precision:14}{cosines.mean():12.5f}{cosines.min():10.5f}{size:12.0f}")
        assert cosines.mean() >= least, f"{precision} should keep a cosine of {least}"


if __name__ == "__main__":
    main(*sys.argv[1:])
