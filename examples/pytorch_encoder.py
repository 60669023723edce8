"""Runs a pretrained sentence encoder as one TensorRT engine, and compares it with PyTorch.

pip install '.[torch]' transformers
python examples/pytorch_encoder.py [MODEL]
"""

import sys
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

import stablehlo_trt as strt

SENTENCES = [
    "A cat is sleeping on the sofa.",
    "The kitten naps on the couch all afternoon.",
    "Interest rates rose again.",
]


class SentenceEncoder(torch.nn.Module):  # type: ignore[misc]
    """The normalized mean of a transformer's token vectors."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.transformer = AutoModel.from_pretrained(name)

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        tokens = self.transformer(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return torch.nn.functional.normalize((tokens * attention_mask[..., None]).sum(dim=1), dim=-1)


def main(name: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
    model, tokenizer = SentenceEncoder(name).eval(), AutoTokenizer.from_pretrained(name)

    def tokenized(sentences: list[str]) -> tuple[Any, Any]:
        batch = tokenizer(sentences, padding=True, return_tensors="pt")
        return batch["input_ids"], batch["attention_mask"]

    dims = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=256)}
    exported = torch.export.export(model, tokenized(SENTENCES), dynamic_shapes=(dims, dims))
    bounds = strt.ShapeRange(min=(1, 2), opt=(8, 32), max=(32, 256))
    encoder = strt.compile(exported, shapes=[bounds, bounds], precision="highest", fallback=False)
    print(encoder.report, end="\n\n")

    for sentences in (SENTENCES[2:], SENTENCES):
        inputs = tokenized(sentences)
        (embeddings,) = encoder(*inputs)
        with torch.no_grad():
            expected = model(*inputs)
        difference = (embeddings - expected).abs().max()
        print(f"Largest difference from PyTorch at {tuple(inputs[0].shape)}: {difference:.1e}")
        torch.testing.assert_close(embeddings, expected, rtol=0, atol=1e-4)

    print(f"\nSimilarity to '{SENTENCES[0]}':")
    for sentence, similarity in zip(SENTENCES[1:], embeddings[1:] @ embeddings[0], strict=True):
        print(f"  {similarity:5.2f}  {sentence}")


if __name__ == "__main__":
    main(*sys.argv[1:])
